// hookspan shim: passes omp's events to `hookspan hook`. Written by `hookspan migrate`; do not edit.
//
// omp carries on without a module that fails to load, and dies of a rejected promise. So nothing
// here runs at load but `pi.on`, and every promise is caught.
import { type ChildProcess, spawn } from "node:child_process";
import { watch } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

// biome-ignore lint/suspicious/noExplicitAny: omp's own types are not installed where this runs
type Omp = any;
type Fields = Record<string, Omp>;
/** One of omp's sessions: the main one, a subagent's or a judge's. */
type Agent = { pi: Omp; ctx: Omp; idle?: ReturnType<typeof setTimeout> };
/** What the bridge wants done. */
type Answer = {
  more?: boolean;
  result?: unknown;
  assign?: { target: string; set: Fields; unset: string[] };
  context?: string;
  wake?: string;
  notices?: string[];
  abort?: boolean;
  refuse?: string;
  tools?: { name: string; description: string; schema: unknown }[];
  watch?: string[];
  idle_after?: number;
};

/** Events on which omp waits for an answer. */
const AWAITED = `session_start session_switch session_branch input before_agent_start context
  before_provider_request tool_call tool_approval_requested tool_result session_stop
  session_before_compact session_compact`.split(/\s+/);
const OBSERVED = `session_shutdown session.compacting auto_compaction_start auto_compaction_end
  turn_start turn_end message_end agent_end tool_approval_resolved`.split(/\s+/);
/** Fields that are sent only when the bridge asks for `more`. */
const HEAVY = ["messages", "payload", "preparation", "branchEntries", "toolResults", "images"];
/** These come with every tool call, and omp spends time on each handler, idle or not. */
const FREQUENT = ["context", "before_provider_request", "tool_call", "tool_result"];
/** omp gives each handler 30 s, so a relay of handlers waits for a slow answer. This is a full one. */
const LEGS = 25;
const LEG_MS = 25_000;
const JUDGE_MARK = "hookspan-judge";

/** Shared by every copy of this module, since omp evaluates it again for a nested session. */
const SHARED = Symbol.for("hookspan");
(globalThis as Omp)[SHARED] ??= { bridges: new Map() };
const shared: { main?: string; mayGrow?: boolean; bridges: Map<string, Bridge> } = (globalThis as Omp)[SHARED];

const describe = (error: unknown): string => (error instanceof Error ? error.message : `${error}`);
const wellFormed = (_key: string, value: Omp): unknown =>
  typeof value === "string" ? (value as Omp).toWellFormed() : value;

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** The `hookspan hook` child of one manifest, started again whenever it is needed and gone. */
class Bridge {
  readonly agents = new Map<string, Agent>();
  private child?: ChildProcess;
  private waiting = new Map<number, (line: Fields) => void>();
  private count = 0;

  constructor(
    private readonly manifest: string,
    private readonly project: string,
  ) {}

  send(message: Fields): Promise<Answer> {
    return new Promise((answer, fail) => {
      const id = ++this.count;
      const line = JSON.stringify({ id, message }, wellFormed);
      this.child ??= this.start();
      this.waiting.set(id, (got) => ("error" in got ? fail(got.error) : answer(got.answer ?? {})));
      this.child.stdin?.write(`${line}\n`);
    });
  }

  private start(): ChildProcess {
    const program = process.env.HOOKSPAN_BIN || "hookspan";
    const args = ["hook", "--host", "omp", "--manifest", this.manifest, "--project", this.project];
    const child: Omp = spawn(program, args, { env: process.env });
    const waiting = new Map<number, (line: Fields) => void>();
    this.waiting = waiting;
    let complaint = "";
    const end = (cause: string): void => {
      if (this.child === child) this.child = undefined;
      for (const settle of waiting.values()) settle({ error: `${program} ${cause}` });
      waiting.clear();
    };
    child.on("error", (error: Error) => end(`cannot start (${error.message})`));
    child.on("exit", (code: number | null, signal: string) => {
      if (this.child === child) this.child = undefined;
      // Its last lines may still be in the pipes.
      setTimeout(() => end(`ended with ${code ?? signal} ${complaint}`.trim()), 50);
    });
    child.stdin?.on("error", () => {});
    child.stderr?.on("data", (chunk: unknown) => {
      complaint = `${complaint}${chunk}`.slice(-500);
    });
    if (child.stdout) {
      createInterface({ input: child.stdout }).on("line", (text: string) => {
        const line: Fields = attempt(() => JSON.parse(text)) ?? {};
        waiting.get(line.id)?.(line);
        waiting.delete(line.id);
        const wish = line.request ?? line.notice;
        if (!wish) return;
        const reply = (fields: Fields): void => {
          if (!line.request) return;
          child.stdin.write(`${JSON.stringify({ ask: line.ask, ...fields }, wellFormed)}\n`);
        };
        serve(wish, this)
          .then((value) => reply({ reply: value ?? null }))
          .catch((error) => attempt(() => reply({ error: describe(error) })));
      });
    }
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) handle?.unref?.();
    return child;
  }
}

/** The bridge of the manifest that belongs to this file, by its name and place. */
function ownBridge(cwd: string): Bridge {
  const file = fileURLToPath(import.meta.url.replace(/\?[^/]*$/, ""));
  const scope = /\.(user|local)\.ts$/.exec(basename(file))?.[1];
  const root = resolve(dirname(file), scope === "user" ? "../../../.." : "../../..");
  const manifest = join(root, ".hookspan", scope ? `omp.${scope}.json` : "omp.json");
  const bridge = shared.bridges.get(manifest) ?? new Bridge(manifest, cwd);
  shared.bridges.set(manifest, bridge);
  return bridge;
}

/** Does what the bridge asks for while hooks run. */
async function serve(wish: Fields, bridge: Bridge): Promise<unknown> {
  const agent = bridge.agents.get(wish.agent) ?? bridge.agents.get(shared.main ?? "");
  if (!agent) throw new Error("omp's session is over");
  const { ctx } = agent;
  switch (wish.op) {
    case "confirm":
      return await ctx.ui.confirm(wish.title, wish.message);
    case "status":
      return ctx.ui.setStatus("hookspan", wish.text ?? undefined);
    case "history":
      return ctx.sessionManager
        .getEntries()
        .filter((entry: Fields) => entry.type === "message" || entry.type === "custom_message")
        .slice(wish.skip)
        .map((entry: Fields) => entry.message ?? entry);
    case "judge":
      return await judge(wish, agent);
    default:
      return act(wish.answer, {}, agent);
  }
}

/** The last message of omp's own model. With tools it runs as a nested agent, under every hook. */
async function judge(question: Fields, { pi, ctx }: Agent): Promise<unknown> {
  const named = (model: Fields): boolean => model.provider === ctx.model?.provider && model.id.includes(question.model);
  const model = (question.model && ctx.models.list().find(named)) || ctx.model;
  const signal = AbortSignal.timeout(question.milliseconds);
  const systemPrompt = [question.system];
  if (!question.tools) {
    // @ts-expect-error omp resolves its own packages
    const { completeSimple } = await import("@oh-my-pi/pi-ai");
    const messages = [{ role: "user", content: question.prompt, timestamp: Date.now() }];
    const apiKey = await ctx.modelRegistry.getApiKey(model);
    return await completeSimple(model, { systemPrompt, messages }, { apiKey, signal });
  }
  const sessionManager = pi.pi.SessionManager.inMemory(ctx.cwd);
  sessionManager.appendCustomEntry(JUDGE_MARK, {});
  const { session } = await pi.pi.createAgentSession({
    cwd: ctx.cwd,
    model,
    modelRegistry: ctx.modelRegistry,
    settings: pi.pi.createSubagentSettings(pi.pi.settings, {
      "tools.approvalMode": pi.pi.settings.get("tools.approvalMode"),
    }),
    sessionManager,
    systemPrompt,
    toolNames: ["read", "grep", "glob", "bash"],
    enableMCP: false,
    enableLsp: false,
    taskDepth: 1,
    agentId: `Judge-${sessionManager.getSessionId()}`,
  });
  signal.addEventListener("abort", () => session.abort().catch(() => {}));
  try {
    await session.prompt(question.prompt, { expandPromptTemplates: false });
    return session.getLastAssistantMessage();
  } finally {
    await session.dispose();
  }
}

/** Carries out an answer, and returns what omp's handler is to return. */
function act(answer: Answer, event: Fields, agent: Agent): unknown {
  const { pi, ctx } = agent;
  if (answer.abort) ctx.abort();
  if (answer.assign) {
    const target = Object.assign(event[answer.assign.target], answer.assign.set);
    for (const key of answer.assign.unset) delete target[key];
  }
  if (answer.refuse) refuseApproval(ctx.ui, event.toolName, answer.refuse);
  const say = (content: string, options: Fields): void =>
    pi.sendMessage({ customType: "hookspan", content, display: false }, options);
  if (answer.context) say(answer.context, { deliverAs: ctx.isIdle() ? "nextTurn" : "aside" });
  if (answer.wake) say(answer.wake, { deliverAs: "followUp", triggerTurn: true });
  for (const notice of answer.notices ?? []) {
    attempt(() => (ctx.hasUI ? ctx.ui.notify(notice, "warning") : console.error(notice)));
  }
  for (const { name, description, schema } of answer.tools ?? []) {
    const execute = async (_id: string, input: unknown): Promise<unknown> =>
      (await ask({ type: "own_tool", toolName: name, input }, agent)).result;
    const tool = { name, label: name, description, parameters: schema, execute };
    pi.registerTool({ ...tool, loadMode: "essential" });
  }
  for (const folder of answer.watch ?? []) attempt(() => watchFolder(folder, agent));
  if (answer.idle_after) agent.idle = setTimeout(() => mention({ type: "idle" }, agent), answer.idle_after).unref();
  return answer.result;
}

/** Sends an event that is not one of omp's own, and that nobody waits for. */
function mention(event: Fields, agent: Agent): void {
  ask(event, agent)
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

/** Sends an event, with all that the bridge needs to know about where it happened. */
async function ask(event: Fields, agent: Agent): Promise<Answer> {
  const { pi, ctx } = agent;
  const id: string = ctx.sessionManager.getSessionId();
  const entries: Fields[] = ctx.sessionManager.getEntries();
  const child = entries.find((entry) => entry.type === "session_init");
  const judging = entries[0]?.customType === JUDGE_MARK;
  if (!child && !judging && (!shared.main || event.type.startsWith("session_"))) shared.main = id;
  const link = ownBridge(ctx.cwd);
  link.agents.set(id, agent);
  const about = {
    id,
    main: shared.main ?? id,
    cwd: ctx.cwd,
    model: ctx.model?.id,
    has_ui: ctx.hasUI,
    skips_permissions: attempt(() => pi.pi.settings.get("tools.approvalMode")) === "yolo",
    subagent: child && (child.agent ?? "task"),
    judging,
    has_messages: entries.some((entry) => entry.type === "message"),
    commands: event.type === "input" ? pi.getCommands().map(({ name }: Fields) => name) : [],
    mcp: event.toolName?.startsWith("mcp__") ? attempt(() => mcpNames(pi, event.toolName)) : undefined,
  };
  const light = Object.fromEntries(Object.entries(event).filter(([key]) => !HEAVY.includes(key)));
  if (event.type === "agent_end") {
    light.message = event.messages.findLast(({ role }: Fields) => role === "assistant");
  }
  const answer = await link.send({ agent: about, event: light });
  if (event.type === "session_shutdown") link.agents.delete(id);
  return answer.more ? await link.send({ agent: about, event, whole: true }) : answer;
}

/** An MCP tool's server and name as they spell themselves, which omp's own name for it has lost. */
function mcpNames(pi: Omp, name: string): string[] | undefined {
  const agents: Fields[] = pi.pi.AgentRegistry.global().list();
  const tool = agents.map(({ session }) => session?.getToolByName(name)).find((one) => one?.mcpServerName);
  return tool?.mcpToolName ? [tool.mcpServerName, tool.mcpToolName] : undefined;
}

/** The answer when the bridge gives none: gates close, and the rest goes on with a warning. */
function unavailable(type: string, error: unknown, warned: Set<string>): Answer {
  const cause =
    `it cannot run your hooks: ${describe(error)}. Install hookspan on PATH or set HOOKSPAN_BIN; ` +
    "to go on without these hooks, set HOOKSPAN_OFF=1 or run `hookspan migrate --to omp --undo`.";
  const reason = `hookspan blocked this because ${cause}`;
  if (type === "tool_call") return { result: { block: true, reason } };
  if (type === "tool_approval_requested") return { refuse: reason };
  if (type === "before_agent_start") return { abort: true, notices: [reason] };
  if (type === "tool_result") {
    const text = `hookspan withheld this result because ${cause}`;
    return { result: { content: [{ type: "text", text }], details: {}, isError: true } };
  }
  const notices = warned.has(cause) ? [] : [`hookspan warns that ${cause}`];
  warned.add(cause);
  return { notices };
}

export default function hookspan(pi: Omp): void {
  const agent: Agent = { pi, ctx: undefined };
  if (process.env.HOOKSPAN_OFF === "1") {
    const notices = ["hookspan is off (HOOKSPAN_OFF=1): the hooks that it carries do not run."];
    pi.on("session_start", (event: Fields, ctx: Omp) => act({ notices }, event, { pi, ctx }));
    return;
  }
  const warned = new Set<string>();
  const underWay = new Map<string, Promise<Answer>>();
  const legs = new Map<string, number>();

  // The relay may grow only where omp is seen to call a handler that was added during the event.
  pi.on("session_start", () => {
    pi.on("session_start", () => {
      shared.mayGrow = true;
    });
  });

  const addLeg = (name: string): void => {
    const number = (legs.get(name) ?? 0) + 1;
    legs.set(name, number);
    const isIdle = (): boolean => number > 1 && underWay.size === 0;
    pi.on(name, (event: Fields, ctx: Omp) => (isIdle() ? undefined : leg(event, ctx, number)));
  };

  const fill = (name: string): void => {
    while ((legs.get(name) ?? 0) < LEGS) addLeg(name);
  };

  const leg = async (event: Fields, ctx: Omp, number: number): Promise<unknown> => {
    const first = number === 1;
    const key = `${event.type} ${event.toolName} ${event.toolCallId}`;
    const fail = (error: unknown): Answer => unavailable(event.type, error, warned);
    if (first) agent.ctx = ctx;
    if (event.type === "turn_start" && !shared.mayGrow) FREQUENT.forEach(fill);
    if (["input", "turn_start", "agent_end"].includes(event.type)) clearTimeout(agent.idle);
    const answering = first ? ask(event, agent).catch(fail) : underWay.get(key);
    if (!answering) return undefined;
    underWay.delete(key);
    const limit = attempt(() => pi.pi.settings.get("extensionHandlers.toolCallTimeoutMs"));
    const span = event.type === "tool_call" && limit > 0 ? Math.min(LEG_MS, limit * 0.8) : LEG_MS;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const tired = new Promise<undefined>((done) => {
      timer = setTimeout(() => done(undefined), span);
    });
    const answer = await Promise.race([answering, tired]);
    clearTimeout(timer);
    const isLast = (): boolean => number === legs.get(event.type);
    if (!answer && isLast() && shared.mayGrow && AWAITED.includes(event.type)) addLeg(event.type);
    if (!answer && !isLast()) return void underWay.set(key, answering);
    try {
      return act(answer ?? fail("no answer came in time"), event, agent);
    } catch (error) {
      return attempt(() => act(fail(error), event, agent));
    }
  };

  [...AWAITED, ...OBSERVED].forEach(addLeg);
  AWAITED.filter((name) => !FREQUENT.includes(name)).forEach(fill);
}
