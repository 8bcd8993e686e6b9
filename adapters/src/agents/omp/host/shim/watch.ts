// What omp has no event for, or none in time: prompts, titles, the output of jobs and Esc.
// All pass through the session's own methods in every mode, so those are wrapped.
import { attempt, type Fields, type Untyped } from "../../../../module/link.ts";
import { act, mention } from "./actions.ts";
import { unavailable } from "./bridge.ts";
import { type Agent, type Answer, named, type Omp } from "./common.ts";

type Method = (...args: Untyped[]) => Untyped;

/** omp's reason for ending a turn that the user has interrupted. */
const INTERRUPTED = "Interrupted by user";

/** Wraps the session behind `agent`, and gives it. Throws before it has changed anything. */
export function watchSession(agent: Agent, isMain: boolean): Omp {
  const sessions: Omp[] = agent.pi.pi.AgentRegistry.global()
    .list()
    .map(({ session }: Fields) => session);
  const session = sessions.find((one) => one?.sessionManager.getSessionId() === agent.known?.id);
  const watchers = isMain
    ? [watchJobs(session.yieldQueue, agent), watchPrompts(session, agent), watchAborts(session, agent)]
    : [watchJobs(session.yieldQueue, agent)];
  for (const [owner, methods] of watchers) Object.assign(owner, methods);
  return session;
}

/** An object of omp's, and the methods that are to replace its own. */
type Watcher = [Omp, Record<string, Method>];

const own = (owner: Omp, name: string): Method => owner[name].bind(owner);

/** Sends an event that omp waits for, and gives the answer's result. */
async function askAndAct(event: Fields, agent: Agent): Promise<Untyped> {
  // The link alone does not keep omp's process alive.
  const alive = setInterval(() => {}, 60_000);
  const answer = await agent.ask(event).catch((error) => unavailable(event.type, error, agent));
  clearInterval(alive);
  return act(answer, event, agent);
}

/** The custom command that a line invokes. One in a sub-folder has two names, and this is the full one. */
export function commandOf(line: string, { pi, session }: Agent): string | undefined {
  const name = /^\/(\S+)/.exec(line)?.[1];
  if (!name) return undefined;
  const files: Fields[] = session?.slashCommands ?? [];
  const own = files.find(named(name));
  const full = own && files.find((one) => one.name.endsWith(`:${name}`) && one.content === own.content);
  return (full ?? own ?? [...pi.getCommands(), ...(session?.promptTemplates ?? [])].find(named(name)))?.name;
}

const submission = (text: string, command: string | undefined, { ctx }: Agent): Fields => ({
  type: "submit",
  text,
  command,
  systemPrompt: [attempt(() => ctx.getSystemPrompt()) ?? []].flat(),
});

/** Puts a line to the hooks on prompts if it is one of omp's commands that pass their arguments to a model. */
export function vetOwnCommand(line: string, agent: Agent): Promise<Answer> | undefined {
  const command = /^\/(btw|tan|omfg|goal|guided-goal)\s+\S/.exec(line)?.[1];
  return command ? agent.ask(submission(line, command, agent)) : undefined;
}

function watchAborts(session: Omp, agent: Agent): Watcher {
  const abort = own(session, "abort");
  const watched = (options?: Fields): Promise<void> => {
    if (options?.reason === INTERRUPTED && !agent.aborting) mention({ type: "interrupt" }, agent);
    return abort(options);
  };
  return [session, { abort: watched }];
}

/** The output of a job is put to the hooks on its way into the conversation. */
function watchJobs(queue: Omp, agent: Agent): Watcher {
  const enqueue = own(queue, "enqueueWithReceipt");
  const vetted = async (entry: Fields): Promise<Fields> => {
    const job = { id: entry.jobId, type: entry.job?.type, label: entry.job?.label ?? entry.jobId };
    const said = await askAndAct({ type: "late_output", job, text: entry.result }, agent);
    return { ...entry, result: said?.text ?? entry.result };
  };
  const enqueueWithReceipt = (kind: string, entry: Fields): Promise<void> =>
    kind === "async-result" ? vetted(entry).then((shown) => enqueue(kind, shown)) : enqueue(kind, entry);
  return [queue, { enqueueWithReceipt }];
}

/**
 * omp's own event comes too late to change a prompt: the original would be stored, and sent for a title,
 * a summary, a memory and in a resumed session. So the hooks get it before omp does.
 */
function watchPrompts(session: Omp, agent: Agent): Watcher {
  const prompt = own(session, "prompt");
  const promptCustom = own(session, "promptCustomMessage");
  const sendUser = own(session, "sendUserMessage");
  const startTitle = own(session, "maybeStartTitleGeneration");
  /** The terminal asks for a title just before it submits the prompt. This is that wish, put off. */
  let title: ((text: string) => unknown) | undefined;
  /** Whether the next wish for a title is that of a skill which the hooks have seen. */
  let isSkillAdmitted = false;
  let last: Promise<unknown> = Promise.resolve();

  /** The text as the hooks leave it, unless they refuse it. */
  const decide = async (typed: string, command: string | undefined): Promise<string | undefined> => {
    let text = typed;
    if (command) {
      const said = await askAndAct({ type: "input", text: text.replace(/^\S+/, () => `/${command}`), command }, agent);
      if (said?.handled) return undefined;
      text = said?.text ?? text;
      // It runs a module's code, and any prompt that this sends comes here by itself.
      if (session.extensionRunner?.getCommand(command)) return text;
    }
    const said = await askAndAct(submission(text, command, agent), agent);
    if (said?.handled) return undefined;
    agent.admitted += 1;
    return said?.text ?? text;
  };

  /** As `decide`, one prompt at a time so that none overtakes another. */
  const admit = async (typed: string, command?: string): Promise<string | undefined> => {
    const entitle = title;
    title = undefined;
    const decided = last.then(() => decide(typed, command));
    last = decided.catch(() => {});
    const text = await decided;
    if (text !== undefined) attempt(() => entitle?.(text));
    return text;
  };

  const guarded =
    (send: Method): Method =>
    async (typed: string, ...rest: Untyped[]): Promise<unknown> => {
      const isLiteral = rest.some((options) => options?.expandPromptTemplates === false);
      const text = await admit(typed, isLiteral ? undefined : commandOf(typed, agent));
      return text !== undefined && (await send(text, ...rest));
    };

  const promptSkill = async (message: Fields, options: Fields = {}): Promise<unknown> => {
    const { name, args = "" } = message.details;
    const line = await admit(`/${name} ${args}`.trim(), name);
    if (line === undefined) return false;
    if (!line.startsWith(`/${name}`)) return await prompt(line, { ...options, expandPromptTemplates: false });
    const given = line.slice(name.length + 1).trim();
    const reword = (text: string): string => (args ? text.replaceAll(args, () => given) : text);
    const content = withText(message.content, reword);
    const typed = given === args ? message.details.prompt : `/skill:${name} ${given}`;
    const details = { ...message.details, args: given || undefined, prompt: typed };
    const queueChipText = options.queueChipText && (given === args ? options.queueChipText : typed);
    isSkillAdmitted = true;
    return await promptCustom({ ...message, content, details }, { ...options, queueChipText });
  };

  /** Text and images as the hooks leave them, unless they refuse the text. */
  const admitContent = async (content: string | Fields[]): Promise<string | Fields[] | undefined> => {
    if (typeof content === "string") return await admit(content);
    const said = content.filter((block) => block.type === "text").map((block) => block.text);
    const text = await admit(said.join("\n"));
    if (text === undefined) return undefined;
    return [{ type: "text", text }, ...content.filter((block) => block.type !== "text")];
  };

  const methods: Record<string, Method> = {
    prompt: guarded(prompt),
    steer: guarded(own(session, "steer")),
    followUp: guarded(own(session, "followUp")),
    async promptCustomMessage(message: Fields, options?: Fields): Promise<unknown> {
      if (message.customType === "skill-prompt") return await promptSkill(message, options);
      if (message.attribution !== "user") return await promptCustom(message, options);
      const content = await admitContent(message.content);
      return content !== undefined && (await promptCustom({ ...message, content }, options));
    },
    async sendUserMessage(typed: string | Fields[], options?: Fields): Promise<void> {
      const way = options?.deliverAs;
      // Any other is handed on to `prompt`.
      const isQueued = way === "steer" || way === "followUp" || (way === "aside" && session.isStreaming);
      const content = isQueued ? await admitContent(typed) : typed;
      if (content !== undefined) await sendUser(content, options);
    },
    maybeStartTitleGeneration(text: string, ...rest: unknown[]): void {
      if (isSkillAdmitted) startTitle(text, ...rest);
      else title = (admitted) => startTitle(admitted, ...rest);
      isSkillAdmitted = false;
    },
  };
  return [session, methods];
}

function withText(content: string | Fields[], change: (text: string) => string): string | Fields[] {
  if (typeof content === "string") return change(content);
  return content.map((block) => (block.type === "text" ? { ...block, text: change(block.text) } : block));
}
