// The `pi` and `ctx` that modules get, and the record of what they do with them.
import { AsyncLocalStorage } from "node:async_hooks";
import { assemble, type Fields } from "./members.ts";
import { Type, zod } from "./schema.ts";

export type Session = { id: string; cwd: string; model: string | null };
export type Handler = (event: Fields, ctx: Fields) => unknown;
export type Tool = {
  name: string;
  description?: string;
  parameters?: unknown;
  execute: (...all: unknown[]) => unknown;
};
export type Module = { handlers: { event: string; run: Handler }[]; tools: Tool[]; error: string | null };

/** What a handler does beside returning. */
export class Deeds {
  said: { text: string; wakes: boolean }[] = [];
  notices: string[] = [];
  aborted = false;
  asked = false;
  over = false;
}

export const during = new AsyncLocalStorage<Deeds>();
/** What was done outside any handler. It goes out with the next answer. */
export const backlog = new Deeds();
/** The variables that the worker started with. */
export const INHERITED: NodeJS.ProcessEnv = { ...process.env };
/** What the modules of one worker share, as those of one omp session do. */
export const state = { cwd: "", loading: true, registrations: 0, name: undefined as unknown, entries: [] as Fields[] };

function deeds(): Deeds {
  const own = during.getStore();
  return own && !own.over ? own : backlog;
}

export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return `${content ?? ""}`;
  return content.flatMap((block) => (block?.type === "text" ? [block.text] : [])).join("\n");
}

const log =
  (level: string) =>
  (...words: unknown[]): void =>
    console.error(`[${level}]`, ...words);
export const logger = { debug: log("debug"), info: log("info"), warn: log("warn"), error: log("error") };

const channels = new Map<string, Set<(data: unknown) => unknown>>();
const events = {
  on(channel: string, listener: (data: unknown) => unknown): () => void {
    const listeners = channels.get(channel) ?? new Set();
    channels.set(channel, listeners.add(listener));
    return () => listeners.delete(listener);
  },
  emit(channel: string, data: unknown): void {
    for (const listener of channels.get(channel) ?? []) Promise.try(listener, data).catch(logger.error);
  },
};

type ExecOptions = { cwd?: string; timeout?: number; signal?: AbortSignal };

/** As in omp, the program gets no stdin and none of the modules' variables, and code 0 if it is killed. */
async function exec(program: string, args: string[] = [], options: ExecOptions = {}): Promise<Fields> {
  const child = Bun.spawn([program, ...args], { cwd: options.cwd ?? state.cwd, env: INHERITED, stderr: "pipe" });
  const limits = [options.signal, options.timeout ? AbortSignal.timeout(options.timeout) : undefined];
  const signal = AbortSignal.any(limits.filter((limit) => limit !== undefined));
  const output = { stdout: "", stderr: "" };
  const drain = async (stream: "stdout" | "stderr"): Promise<void> => {
    for await (const text of child[stream].pipeThrough(new TextDecoderStream())) output[stream] += text;
  };
  const ended = Promise.all([child.exited, drain("stdout"), drain("stderr")]);
  const stopped = new Promise((stop) => (signal.aborted ? stop(0) : signal.addEventListener("abort", stop)));
  const killed = await Promise.race([ended.then(() => false), stopped.then(() => true)]);
  if (killed) child.kill("SIGKILL");
  return { ...output, code: killed ? 0 : (child.exitCode ?? 0), killed };
}

function say(member: string, content: unknown, wakes: boolean): void {
  if (state.loading) throw new Error(`${member} cannot be called while the module loads`);
  deeds().said.push({ text: textOf(content), wakes });
}

export function makePi(module: Module): Fields {
  const flags = new Map<string, unknown>();
  return assemble("pi", {
    on(event: string, run: Handler): void {
      module.handlers.push({ event: `${event}`, run });
      state.registrations++;
    },
    registerTool(tool: Tool): void {
      module.tools.push(tool);
      state.registrations++;
    },
    sendMessage: (message: Fields | string, options?: Fields): void =>
      say("pi.sendMessage", typeof message === "string" ? message : message.content, options?.triggerTurn === true),
    sendUserMessage: (content: unknown): void => say("pi.sendUserMessage", content, true),
    appendEntry(customType: string, data: unknown): void {
      const [id, timestamp] = [crypto.randomUUID(), new Date().toISOString()];
      state.entries.push({ type: "custom", customType, data, id, timestamp });
    },
    registerFlag: (name: string, options?: Fields): void => void flags.set(name, options?.default),
    getFlag: (name: string): unknown => flags.get(name),
    getSessionName: (): unknown => state.name,
    async setSessionName(name: string): Promise<void> {
      state.name = name;
    },
    exec,
    logger,
    events,
    zod,
    typebox: { Type },
  });
}

/** Styles text as a terminal without colours would. */
const theme = new Proxy(
  {},
  {
    get:
      () =>
      (...words: unknown[]) =>
        words.at(-1),
  },
);

export function makeContext(session: Session, hasUI: boolean, signal: AbortSignal): Fields {
  const unanswered = (answer: unknown) => async (): Promise<unknown> => {
    deeds().asked = true;
    return answer;
  };
  const entries = (): Fields[] => [...state.entries];
  return assemble("ctx", {
    cwd: session.cwd,
    hasUI,
    mode: "print",
    signal,
    model: session.model ? { id: session.model, name: session.model } : undefined,
    abort(): void {
      deeds().aborted = true;
    },
    isIdle: (): boolean => false,
    hasPendingMessages: (): boolean => false,
    isProjectTrusted: (): boolean => true,
    getContextUsage: (): undefined => undefined,
    setTimeout,
    setInterval,
    clearTimer: clearTimeout,
    ui: assemble("ctx.ui", {
      notify: (text: unknown): void => void deeds().notices.push(`${text}`),
      confirm: unanswered(false),
      select: unanswered(undefined),
      input: unanswered(undefined),
      editor: unanswered(undefined),
      theme,
    }),
    sessionManager: assemble("ctx.sessionManager", {
      getSessionId: (): string => session.id,
      getSessionFile: (): undefined => undefined,
      getSessionName: (): unknown => state.name,
      getCwd: (): string => session.cwd,
      getEntries: entries,
      getBranch: entries,
    }),
  });
}
