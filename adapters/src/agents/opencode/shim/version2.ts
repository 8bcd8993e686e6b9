// The shim's hooks in version 2.
import type { Fields } from "../../../module/link.ts";
import { type Agent, BLOCKED, Gate, heedHalt, joined, shared, textOf, usageOf } from "./gate.ts";

/** What version 2 puts before a subagent's task. */
const PREAMBLE = "You are a subagent spawned by another session.\n";

const BACKGROUND = /^(<shell id="([^"]*)".*? command="(.*?)"[^\n]*>\n)(.*)\n<\/shell>/s;

const contentText = (content: string | Fields[] | undefined): string =>
  typeof content === "string" ? content : textOf(content);

/** One of opencode's messages, as the core's: a reply is followed by the results of its calls. */
function messagesOf2(message: Fields): Fields[] {
  const time = message.time.created;
  if (message.type !== "assistant") {
    const text = (message.text ?? message.summary ?? "").replace(PREAMBLE, "");
    return ["user", "synthetic", "compaction"].includes(message.type) && text && text !== BLOCKED
      ? [{ role: "user", text, time }]
      : [];
  }
  const tools: Fields[] = message.content.filter((part: Fields) => part.type === "tool");
  const calls = tools.map(({ id, name, state }) => ({ id, name, input: state.input }));
  const [text, { id: model, providerID: provider }] = [textOf(message.content), message.model];
  if (!text && calls.length === 0) return [];
  return [
    { role: "assistant", text, calls, time, model, provider, usage: usageOf(message.tokens) },
    ...tools
      .filter(({ state }) => ["completed", "error"].includes(state.status))
      .map(({ id, state }) => {
        const failed = state.status === "error" || Boolean(state.metadata?.exit);
        return {
          role: "tool",
          text: state.error?.message ?? contentText(state.content),
          call_id: id,
          is_error: failed,
          time,
        };
      }),
  ];
}

export async function version2(ctx: Fields): Promise<() => Promise<void>> {
  /** The variables for each command that has been let through. */
  const variables = new Map<string, Record<string, string>>();
  /** The calls of `execute` that are under way, and those that were refused. */
  const [scripts, refused] = [new Set<string>(), new Set<string>()];

  const history = async ({ id }: Pick<Agent, "id">): Promise<Fields[]> =>
    (await ctx.session.context({ sessionID: id })).flatMap(messagesOf2);
  const show = (id: string, text: string, resume: boolean): Promise<unknown> =>
    ctx.session.synthetic({ sessionID: id, text, resume, description: resume ? text : undefined });

  /** By main session. Whatever is added to a running session costs a request, so these wait until one follows anyway. */
  const notices = new Map<string, string[]>();
  const showNotices = async (id: string): Promise<void> => {
    const description = joined(...(notices.get(id) ?? []));
    // Only the user is shown a description.
    if (notices.delete(id))
      await ctx.session.synthetic({ sessionID: id, text: "", description, resume: false }).catch(() => {});
  };
  /** What hooks have said before a request, by the id of the last call that it holds. */
  const remarks = new Map<string, string>();

  const gate: Gate = new Gate(ctx.location?.directory ?? process.cwd(), {
    session: async (id) => ({ ...(await ctx.session.get({ sessionID: id })), version: ctx.app?.version }),
    servers: async () => (await ctx.mcp.list()).data.map((server: Fields) => server.name),
    history,
    resume: ({ id }, text) => show(id, text, true),
    tell: async ({ main }, notice) => notices.set(main, [...(notices.get(main) ?? []), notice]),
    async judge(agent, question) {
      const model = agent.model ? { id: agent.model, providerID: agent.provider } : undefined;
      const text = joined(question.system, question.prompt);
      if (!question.tools)
        return (await (ctx.experimental.generate ?? ctx.generate).text({ prompt: text, model })).text;
      const permissions = ["edit", "subagent", "question"].map((action) => ({ action, resource: "*", effect: "deny" }));
      const { id } = await ctx.session.create({ parentID: agent.id, title: "A hook's question", model, permissions });
      shared.judges.add(id);
      const timer = setTimeout(() => ctx.session.interrupt({ sessionID: id }).catch(() => {}), question.milliseconds);
      try {
        await ctx.session.prompt({ sessionID: id, text });
        await ctx.session.wait({ sessionID: id });
        return (await history({ id })).findLast((message) => message.role === "assistant")?.text ?? "";
      } finally {
        clearTimeout(timer);
        await ctx.session.remove({ sessionID: id });
      }
    },
  });

  /** The output of a command in the background arrives as a message, which is shown to the hooks once. */
  const outputs = new Map<string, Promise<string>>();
  const showOutputs = async ({ sessionID, messages }: Fields): Promise<void> => {
    for (const [index, message] of (messages as Fields[]).entries()) {
      const text = message.role === "user" ? textOf(message.content) : "";
      const [, head, id, command, output] = BACKGROUND.exec(text) ?? [];
      if (!id) continue;
      const ended = { call: { id, name: "shell", input: { command, background: true } }, result: { text: output } };
      const show = async (): Promise<string> => {
        const answer = await gate.ask(sessionID, "after", () => ended);
        return joined(answer.text == null ? text : `${head}${answer.text}\n</shell>`, answer.context);
      };
      if (!outputs.has(text)) outputs.set(text, show());
      messages[index] = { ...message, content: [{ type: "text", text: await outputs.get(text) }] };
    }
  };

  const hooks: [Fields, string, (event: Fields) => Promise<void>][] = [];
  const on = (domain: Fields, name: string, hook: (event: Fields) => Promise<void>): unknown =>
    hooks.push([domain, name, hook]);

  on(ctx.tool, "execute.before", async (event) => {
    const isOffered = (await ctx.tool.list()).some((tool: Fields) => tool.id === event.tool);
    if (!isOffered && event.tool !== "execute") throw new Error(`No tool named "${event.tool}" is available.`);
    const { input, env } = await gate.before(event.sessionID, { id: event.id, name: event.tool, input: event.input });
    event.input = input ?? event.input;
    if (event.tool === "shell" && env) variables.set(event.input.command, env);
    if (event.tool === "execute") scripts.add(event.id);
  });

  on(ctx.session, "prompt", async (event) => {
    const { sessionID: id, prompt } = event;
    const answer = await gate.prompt(id, event, prompt.text.replace(PREAMBLE, ""));
    await showNotices(id);
    if (answer.block) return void Object.assign(prompt, { text: BLOCKED, files: [], agents: [], skills: [] });
    prompt.text = answer.text ?? prompt.text;
    if (answer.context) await show(id, answer.context, false);
  });

  on(ctx.tool, "execute.after", async (event) => {
    const { id, tool, error, result } = event;
    if (tool === "execute") scripts.delete(id);
    if (tool === "shell") variables.delete(event.input.command);
    if (refused.delete(id) && error) return;
    const shown = error ? error.message : contentText(result.content) || JSON.stringify(result.output ?? "");
    const ended = { text: shown, is_error: Boolean(error), exit_code: result?.metadata?.exit ?? undefined };
    const answer = await gate.ask(event.sessionID, "after", () => ({
      call: { id, name: tool, input: event.input },
      result: ended,
    }));
    await showNotices(event.sessionID);
    if (answer.text == null && !answer.context) return;
    const text = joined(answer.text ?? shown, answer.context);
    if (error) return void Object.assign(error, { message: text, error: undefined });
    const files = Array.isArray(result.content) ? result.content.filter((part: Fields) => part.type !== "text") : [];
    // Code is given `output`, and the model `content`.
    event.result = {
      ...result,
      content: [{ type: "text", text }, ...files],
      output: scripts.has(id) ? text : result.output,
    };
  });

  // An error thrown here ends the turn, and the user is shown its text.
  on(ctx.session, "context", async ({ sessionID: id, model, messages, system }) => {
    heedHalt(id);
    await gate.learn(id, { model: model.id, provider: model.providerID });
    await showOutputs({ sessionID: id, messages });
    const answer = await gate.ask(id, "request");
    heedHalt(id);
    const said = (text: string | undefined): Fields[] =>
      text ? [{ role: "user", content: [{ type: "text", text }] }] : [];
    const callOf = (message?: Fields): string | undefined =>
      message?.role === "tool" ? message.content.at(-1)?.id : undefined;
    const last = callOf(messages.findLast(callOf));
    if (answer.context && last) remarks.set(last, joined(remarks.get(last), answer.context));
    const kept = messages.filter((message: Fields) => message.role !== "user" || textOf(message.content) !== BLOCKED);
    const all = kept.flatMap((message: Fields) => [message, ...said(remarks.get(callOf(message) ?? ""))]);
    messages.splice(0, messages.length, ...all, ...said(last ? undefined : answer.context));
    if (answer.system) system.push({ type: "text", text: answer.system });
  });

  on(ctx.session, "experimental.idle", async ({ sessionID: id }) => {
    const { resume } = await gate.ask(id, "stop");
    if (resume) await show(id, resume, true);
  });

  on(ctx.permission, "evaluate", async (event) => {
    if (event.effect !== "ask" || !event.source?.id) return;
    const { block, allow } = await gate.ask(event.sessionID, "permission", () => ({ id: event.source.id }));
    if (block) refused.add(event.source.id);
    if (block || allow) Object.assign(event, { effect: block ? "deny" : "allow", message: block ?? undefined });
  });

  on(ctx.shell, "create.before", async ({ command, env }) => void Object.assign(env, variables.get(command)));

  on(ctx.session, "generate", showOutputs);

  on(ctx.session, "compaction", async ({ sessionID: id, system, messages }) => {
    await showOutputs({ sessionID: id, messages });
    const { block, context } = await gate.ask(id, "compacting");
    if (block) throw new Error(block);
    if (context) system.push({ type: "text", text: context });
  });

  // One hook that a later version refuses must not take the others with it.
  for (const [domain, name, hook] of hooks) {
    try {
      await domain.hook(name, hook);
    } catch (error) {
      gate.broken = new Error(`this version of opencode refuses the hook \`${name}\` (${error})`);
    }
  }

  const listening = new AbortController();
  const observe = async (): Promise<void> => {
    for await (const { type, data } of ctx.event.subscribe({ signal: listening.signal })) {
      const id = data?.sessionID;
      if (!gate.knows(id)) continue;
      if (type === "session.step.ended") await gate.learn(id, { usage: usageOf(data.tokens) });
      if (type === "session.execution.succeeded") await showNotices(id);
      if (type === "session.moved") gate.forget(id);
      if (type === "session.execution.failed")
        gate.failed(id, `${data.error?.status ?? ""} ${data.error?.message}`.trim());
      if (type === "session.execution.interrupted") gate.failed(id, undefined);
      if (type === "session.compaction.ended") gate.report(id, "compacted", () => ({ summary: data.text ?? "" }));
    }
  };
  observe().catch(() => {});
  return async () => {
    listening.abort();
    await gate.close();
  };
}
