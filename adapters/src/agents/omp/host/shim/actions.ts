// Carrying out the bridge's answers.
import { watch } from "node:fs";
import { join } from "node:path";
import { attempt, type Fields } from "../../../../module/link.ts";
import type { Agent, Answer, Omp } from "./common.ts";

/** What omp's shells had for the variables that hooks set for the last command. */
const replaced = new Map<string, string | undefined>();

/** Carries out an answer, and returns what omp's handler is to return. */
export function act(answer: Answer, event: Fields, agent: Agent): unknown {
  const { pi, ctx } = agent;
  if (answer.abort) {
    agent.aborting = true;
    Promise.resolve(ctx.abort()).catch(() => {});
    agent.aborting = false;
  }
  if (answer.env) setVariables(pi, answer.env);
  if (answer.assign) {
    const target = Object.assign(event[answer.assign.target], answer.assign.set);
    for (const key of answer.assign.unset) delete target[key];
  }
  if (answer.refuse) refuseApproval(ctx.ui, event.toolName, answer.refuse);
  const say = (content: string, options: Fields): void =>
    pi.sendMessage({ customType: "hookspan", content, display: false }, options);
  if (answer.context) say(answer.context, { deliverAs: ctx.isIdle() ? "nextTurn" : "aside" });
  if (answer.wake) say(answer.wake, { deliverAs: "followUp", triggerTurn: true });
  for (const notice of answer.notices ?? []) show(notice, ctx, answer.abort === true);
  for (const { name, description, schema } of answer.tools ?? []) {
    const execute = async (_id: string, input: unknown): Promise<unknown> =>
      (await agent.ask({ type: "own_tool", toolName: name, input })).result;
    const tool = { name, label: name, description, parameters: schema, execute };
    pi.registerTool({ ...tool, loadMode: "essential" });
  }
  for (const folder of answer.watch ?? []) attempt(() => watchFolder(folder, agent));
  if (answer.idle_after) agent.idle = setTimeout(() => mention({ type: "idle" }, agent), answer.idle_after).unref();
  const result = answer.overlay ? { messages: layOver(event.messages, answer.overlay) } : answer.result;
  if (!answer.drops_files) return result;
  const { messages } = (result ?? event) as Fields;
  return { messages: messages.filter((message: Fields) => message.role !== "fileMention") };
}

/** omp's terminal draws the conversation afresh once a prompt is dropped, so a notice waits for that. */
function show(notice: string, ctx: Omp, afterTurn: boolean): void {
  const notify = (): unknown => attempt(() => (ctx.hasUI ? ctx.ui.notify(notice, "warning") : console.error(notice)));
  const wait = (): unknown => setTimeout(attempt(() => ctx.isIdle()) === false ? wait : notify, 50).unref();
  if (afterTurn && ctx.mode === "tui") wait();
  else notify();
}

/** Since 18.2.7 `bash` takes no variables, so they go where omp keeps those of its shells. */
function setVariables(pi: Omp, variables: Record<string, string>): void {
  if (replaced.size === 0 && Object.keys(variables).length === 0) return;
  const { env } = pi.pi.settings.getShellConfig();
  for (const [name, value] of replaced) {
    if (value === undefined) delete env[name];
    else env[name] = value;
  }
  replaced.clear();
  for (const [name, value] of Object.entries(variables)) {
    replaced.set(name, env[name]);
    env[name] = value;
  }
}

/** The conversation with what hooks said after batches of calls. */
function layOver(messages: Fields[], { remarks }: NonNullable<Answer["overlay"]>): Fields[] {
  return messages.flatMap((message) =>
    Object.hasOwn(remarks, message.toolCallId) ? [message, remarks[message.toolCallId]] : [message],
  );
}

/** Sends an event that is not one of omp's own, and that nobody waits for. */
export function mention(event: Fields, agent: Agent): void {
  agent
    .ask(event)
    .then((answer) => act(answer, {}, agent))
    .catch(() => {});
}

/** omp ignores what a handler says about an approval, so its next dialog for the tool is failed. */
function refuseApproval(ui: Omp, tool: string, reason: string): void {
  // Reading `ui.select` would give omp's wrapper for this handler, and not the method itself.
  const own = Object.getOwnPropertyDescriptor(ui, "select")?.value ?? Object.getPrototypeOf(ui).select;
  const put = (value: unknown): unknown =>
    Object.defineProperty(ui, "select", { value, configurable: true, writable: true });
  put(function (this: unknown, title: string, ...rest: unknown[]): Promise<unknown> {
    if (title.split("\n")[0] !== `Allow tool: ${tool}`) return own.call(this, title, ...rest);
    put(own);
    return Promise.reject(new Error(reason));
  });
}

function watchFolder(folder: string, agent: Agent): void {
  const timers = new Map<string, ReturnType<typeof setTimeout>>();
  const report = (path: string): void => {
    timers.delete(path);
    mention({ type: "file", path }, agent);
  };
  watch(folder, { persistent: false }, (_kind: string, name: string | null) => {
    const path = join(folder, name ?? "");
    clearTimeout(timers.get(path));
    timers.set(path, setTimeout(report, 100, path).unref());
  }).on("error", () => {});
}
