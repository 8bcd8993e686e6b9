// The part of the shim that both versions share. It tracks sessions, asks the bridge, and blocks if the bridge fails.
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { attempt, cannotRun, type Fields, Link, ownFile, pluginManifest, type Untyped } from "../../../module/link.ts";

/** The flags with which opencode approves every call that no rule denies. */
const APPROVES_ALL = ["--auto", "--dangerously-skip-permissions"];

/** One of opencode's sessions, as the bridge is told of it. */
export type Agent = {
  id: string;
  main: string;
  cwd: string;
  subagent?: string;
  judging: boolean;
  role?: string;
  approves_all?: boolean;
  model?: string;
  provider?: string;
  usage?: Fields;
  version?: string;
};
/** What the bridge wants done; `wire.rs` describes each key. */
export type Answer = {
  block?: string;
  allow?: boolean;
  input?: Fields;
  env?: Record<string, string>;
  text?: string;
  context?: string;
  system?: string;
  notices?: string[];
  resume?: string;
  halt?: string;
  drops_files?: boolean;
  gates_stop?: boolean;
  hears_dialogs?: boolean;
  wants_history?: boolean;
  history?: Fields[];
};
/** What differs between the versions. */
export type Version = {
  session(id: string): Promise<Fields>;
  servers(): Promise<string[]>;
  history(agent: Agent, count?: number): Promise<Fields[]>;
  judge(agent: Agent, question: Fields): Promise<string>;
  tell(agent: Agent, notice: string): Promise<unknown>;
  resume(agent: Agent, text: string): Promise<unknown>;
};

/** Shared by the shims of all scopes. */
const SHARED = Symbol.for("hookspan.opencode");
(globalThis as Untyped)[SHARED] ??= {
  judges: new Set(),
  halts: new Map(),
  stops: new WeakMap(),
  seen: new WeakSet(),
  token: crypto.randomUUID(),
};
export const shared: {
  /** The sessions in which a hook's question is put to the model. */
  judges: Set<string>;
  /** The sessions whose turn a hook has ended, and why. */
  halts: Map<string, string>;
  /** In version 1, each scope's answer to one end of a turn. */
  stops: WeakMap<object, Promise<Answer>[]>;
  /** The events that one of the shims has seen. */
  seen: WeakSet<object>;
  /** Marks a message as a shim's, and not the user's. */
  token: string;
} = (globalThis as Untyped)[SHARED];

/** Stands in the conversation for a prompt that was blocked. */
export const BLOCKED = "(A hook blocked this prompt.)";

export const joined = (...texts: (string | undefined)[]): string => texts.filter(Boolean).join("\n\n");

/** The body of a reply from the server of version 1. */
export async function data(request: Promise<Untyped>): Promise<Untyped> {
  const reply = await request;
  if (reply.error) throw new Error(JSON.stringify(reply.error));
  return reply.data;
}

export const textOf = (parts: Fields[] | undefined): string =>
  (parts ?? []).flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");

export const usageOf = (tokens: Fields | undefined): Fields | undefined =>
  tokens && {
    input: tokens.input,
    output: tokens.output,
    cache_read: tokens.cache?.read,
    cache_write: tokens.cache?.write,
  };

/** The manifest that belongs to this file, by its name and place. */
function manifest(directory: string): string {
  const [file, name] = [ownFile(), basename(ownFile())];
  const scope = /\.(user|local)\.ts$/.exec(name)?.[1];
  // `.opencode` may be a link, so the project is not always above this file.
  let project = directory;
  const loadsThis = (): boolean => attempt(() => realpathSync(join(project, ".opencode/plugins", name))) === file;
  while (!loadsThis() && project !== dirname(project)) project = dirname(project);
  const root = scope === "user" ? homedir() : realpathSync(loadsThis() ? project : resolve(file, "../../.."));
  return join(root, ".hookspan", scope ? `opencode.${scope}.json` : "opencode.json");
}

export class Gate {
  /** Why not every event can be passed on. */
  broken?: Error;
  private link?: Link<Answer>;
  private readonly agents = new Map<string, Promise<Agent>>();
  private readonly warned = new Set<string>();
  /** The events that opencode does not wait for, which the next one must not overtake. */
  private unawaited: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly directory: string,
    private readonly version: Version,
  ) {}

  /** The session with this id. */
  agent(id: string): Promise<Agent> {
    const look = async (): Promise<Agent> => {
      const info = await this.version.session(id);
      const parent = info.parentID ? await this.agent(info.parentID) : undefined;
      const cwd = info.directory ?? info.location?.directory ?? this.directory;
      const judging = shared.judges.has(id) || parent?.judging === true;
      return {
        ...parent,
        id,
        main: parent?.main ?? id,
        cwd,
        subagent: parent && (info.agent ?? ""),
        role: info.agent,
        approves_all: process.argv.some((word) => APPROVES_ALL.includes(word)),
        judging,
        version: info.version,
      };
    };
    const agent = this.agents.get(id) ?? look();
    this.agents.set(id, agent);
    agent.catch(() => this.agents.delete(id));
    return agent;
  }

  knows(id: string): boolean {
    return this.agents.has(id);
  }

  /** Looks the session up again at its next event, since it has moved. */
  forget(id: string): void {
    this.agents.delete(id);
  }

  /** Notes what has become known about a session. */
  async learn(id: string, facts: Partial<Agent>): Promise<void> {
    await this.agent(id).then(
      (agent) => Object.assign(agent, facts),
      () => {},
    );
  }

  /** The bridge's answer to an event. This never throws. */
  async ask(id: string, type: string, fields: () => Fields | Promise<Fields> = () => ({})): Promise<Answer> {
    await this.unawaited;
    return await this.send(id, type, fields);
  }

  /** As `ask`, for an event that opencode does not wait for. */
  report(id: string, type: string, fields: () => Fields | Promise<Fields>): void {
    this.unawaited = this.unawaited.then(() => this.send(id, type, fields));
  }

  private async send(id: string, type: string, fields: () => Fields | Promise<Fields>): Promise<Answer> {
    let answer: Answer;
    try {
      const agent = await this.agent(id);
      if (agent.judging && !["before", "permission", "after"].includes(type)) return {};
      if (process.env.HOOKSPAN_OFF === "1") {
        answer = this.once("hookspan is off (HOOKSPAN_OFF=1): the hooks that it carries do not run.");
      } else {
        if (this.broken) throw this.broken;
        this.link ??= new Link(
          "opencode",
          pluginManifest() ?? manifest(this.directory),
          realpathSync(this.directory),
          (wish) => this.serve(wish),
          true,
        );
        answer = await this.link.send({ agent, event: { type, ...(await fields()) } });
      }
      if (answer.halt != null)
        for (const one of [id, agent.main]) shared.halts.set(one, answer.halt || "A hook ended the turn.");
    } catch (error) {
      answer = this.unavailable(type, error);
    }
    for (const notice of answer.notices ?? []) {
      await this.agent(id)
        .then((agent) => this.version.tell(agent, notice))
        .catch(() => {});
    }
    return answer;
  }

  private once(notice: string): Answer {
    const notices = this.warned.has(notice) ? [] : [notice];
    this.warned.add(notice);
    return { notices };
  }

  /** The answer when the bridge gives none: gates close, and the rest goes on with a warning. */
  private unavailable(type: string, error: unknown): Answer {
    // The next start would not load this file either.
    if (!existsSync(ownFile())) return this.once(`hookspan's hooks no longer run: ${ownFile()} has been removed.`);
    const cause = cannotRun("opencode", error);
    if (["prompt", "before", "permission", "history"].includes(type))
      return { block: `hookspan blocked this because ${cause}` };
    if (type === "after") return { text: `hookspan withheld this result because ${cause}` };
    return this.once(`hookspan warns that ${cause}`);
  }

  /** Does what the bridge asks for while hooks run. */
  private async serve(wish: Fields): Promise<unknown> {
    const agent = await this.agent(wish.agent);
    if (wish.op === "history") return await this.version.history(agent, wish.count ?? undefined);
    if (wish.op === "judge") return await this.version.judge(agent, wish);
    for (const notice of wish.answer.notices) await this.version.tell(agent, notice);
    return wish.answer.resume && (await this.version.resume(agent, wish.answer.resume));
  }

  /** Decides on a prompt. An error thrown there is not shown, so a block ends the turn at its first request. */
  async prompt(id: string, event: object, text: string): Promise<Answer> {
    if (!shared.seen.has(event)) shared.halts.delete(id);
    else if (shared.halts.has(id) && text === BLOCKED) return {};
    shared.seen.add(event);
    // Without the history the session counts as new, so that the hooks on its start still run.
    const isFirst = async (): Promise<boolean> =>
      (await this.version.history(await this.agent(id), 1).catch(() => [])).length === 0;
    const answer = await this.ask(id, "prompt", async () => ({ text, is_first: await isFirst() }));
    if (answer.block) shared.halts.set(id, answer.block);
    return answer;
  }

  /** Decides on a call, and throws if it is blocked. */
  async before(id: string, call: Fields): Promise<Answer> {
    const servers = async (): Promise<string[]> => (call.name.includes("_") ? await this.version.servers() : []);
    const answer = await this.ask(id, "before", async () => ({ call, servers: await servers() }));
    if (answer.block) throw new Error(joined(answer.block, answer.context));
    return answer;
  }

  /** Reports a turn that has ended badly, unless a hook ended it. No `error` means that the user did. */
  failed(id: string, error: string | undefined): void {
    if (!shared.halts.has(id)) this.report(id, "failed", () => ({ error }));
  }

  /** Tells the hooks that opencode is closing. */
  async close(): Promise<void> {
    await this.unawaited;
    await this.link?.send({ agent: {}, event: { type: "end" } }).catch(() => {});
    this.link?.close();
  }
}

/** Throws if a hook has ended the session's turn. */
export function heedHalt(id: string): void {
  const why = shared.halts.get(id);
  if (why) throw new Error(why);
}
