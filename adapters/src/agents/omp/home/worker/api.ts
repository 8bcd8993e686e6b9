// The `pi` and `ctx` that modules get.
import { type Deeds, deeds, told, toldIfPossible } from "./deeds.ts";
import { hasUI, makeDialogs } from "./dialogs.ts";
import { appendEntry, makeSessionManager, notesOn } from "./entries.ts";
import { assemble, type Fields } from "./members.ts";
import { jsonSchema, Type, zod } from "./schema.ts";
import { type Handler, INHERITED, type Module, type Session, state, type Tool } from "./state.ts";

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
  const child = Bun.spawn([program, ...args], {
    cwd: options.cwd ?? state.session.cwd,
    env: INHERITED,
    stderr: "pipe",
  });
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
  onceLoaded(member);
  deeds().said.push({ text: textOf(content), wakes });
}

/** The host's tools under omp's names, and the modules' own. */
function allTools(): Fields[] {
  const info = (path: string, source: string): Fields => ({ path, source, scope: "temporary", origin: "top-level" });
  const own = state.modules.flatMap(({ path, tools }) =>
    tools.map(({ name, description, parameters }) => ({
      name,
      description,
      parameters: jsonSchema(parameters),
      sourceInfo: info(path, "extension"),
    })),
  );
  const isOwn = (offered: string): boolean =>
    own.some(({ name }) => offered === name || (offered.startsWith("mcp__hookspan") && offered.endsWith(`_${name}`)));
  const hosts = (told("tools") as { name: string }[]).filter(({ name }) => !isOwn(name));
  return [...hosts.map((tool) => ({ ...tool, sourceInfo: info(`<builtin:${tool.name}>`, "builtin") })), ...own];
}

/** omp refuses these members until every module has loaded. */
function onceLoaded(member: string): void {
  if (state.loading) throw new Error(`${member} cannot be called while the module loads`);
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
    appendEntry: (customType: string, data: unknown): void => appendEntry(state.session, customType, data),
    getAllTools(): Fields[] {
      onceLoaded("pi.getAllTools");
      return allTools();
    },
    getActiveTools(): unknown[] {
      onceLoaded("pi.getActiveTools");
      return allTools().map(({ name }) => name);
    },
    cwd: state.session.cwd,
    registerFlag: (name: string, options?: Fields): void => void flags.set(name, options?.default),
    getFlag: (name: string): unknown => flags.get(name),
    getSessionName: (): unknown => notesOn(state.session).name,
    async setSessionName(name: string): Promise<void> {
      notesOn(state.session).name = name;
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

function contextUsage(): Fields | undefined {
  const contextWindow = state.model?.contextWindow;
  const tokens = toldIfPossible("tokens");
  if (typeof tokens !== "number" || typeof contextWindow !== "number") return undefined;
  return { tokens, contextWindow, percent: (tokens / contextWindow) * 100 };
}

export function makeContext(session: Session, owner: Deeds, signal: AbortSignal): Fields {
  return assemble("ctx", {
    cwd: session.cwd,
    get hasUI(): boolean {
      return hasUI();
    },
    // Like omp's rpc mode, another agent has dialogs and no terminal for a module to draw on.
    get mode(): string {
      return hasUI() ? "rpc" : "print";
    },
    signal,
    get model(): Fields | undefined {
      return state.model;
    },
    abort(): void {
      deeds().aborted = true;
    },
    isIdle: (): boolean => state.idle,
    hasPendingMessages: (): boolean => false,
    isProjectTrusted: (): boolean => true,
    getContextUsage: contextUsage,
    getSystemPrompt: (): unknown => told("system_prompt"),
    setTimeout,
    setInterval,
    clearTimer: clearTimeout,
    ui: assemble("ctx.ui", {
      notify: (text: unknown): void => void deeds().notices.push(`${text}`),
      ...makeDialogs(owner),
      theme,
    }),
    sessionManager: makeSessionManager(session),
  });
}
