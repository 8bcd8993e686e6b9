// The types, the state and the helpers that all parts of the shim share.
import type { Fields, Link, Untyped } from "../../../../module/link.ts";

export type Omp = Untyped;
/** One of omp's sessions: the main one, a subagent's or a judge's. */
export type Agent = {
  pi: Omp;
  ctx: Omp;
  /** Sends an event of this session to the bridge. Carrying out an answer may send further events. */
  ask: (event: Fields) => Promise<Answer>;
  idle?: ReturnType<typeof setTimeout>;
  /** omp's own object for the session, once it is being watched. */
  session?: Omp;
  /** How many prompts the hooks have let through that have not started a turn yet. */
  admitted: number;
  /** Whether another copy of the shim serves it. */
  isSpare?: boolean;
  /** What its entries showed when they were last read. */
  known?: { id: string; subagent?: string; judging: boolean; has_messages: boolean };
  /** The tokens of its last request. */
  usage?: Fields;
  /** Whether hookspan is ending the turn, as opposed to the user interrupting it. */
  aborting?: boolean;
  /** The causes of failure that the user has been told. */
  warned: Set<string>;
};
/** What the bridge wants done. */
export type Answer = {
  more?: boolean;
  tail?: boolean;
  result?: unknown;
  assign?: { target: string; set: Fields; unset: string[] };
  overlay?: { remarks: Fields };
  drops_files?: boolean;
  env?: Record<string, string>;
  context?: string;
  wake?: string;
  notices?: string[];
  abort?: boolean;
  refuse?: string;
  tools?: { name: string; description: string; schema: unknown }[];
  watch?: string[];
  idle_after?: number;
};

/** The link to one manifest's bridge, with the sessions that use it. */
export type Bridge = { link: Link<Answer>; agents: Map<string, Agent> };

export const JUDGE_MARK = "hookspan-judge";

/** Shared by every copy of this module, since omp evaluates it again for a nested session. */
const SHARED = Symbol.for("hookspan");
(globalThis as Omp)[SHARED] ??= { bridges: new Map() };
export const shared: { main?: string; mayGrow?: boolean; bridges: Map<string, Bridge> } = (globalThis as Omp)[SHARED];

/** One of omp's settings. omp 18.3 takes a handle in place of the name, and gives no default. */
export function setting(pi: Omp, id: string): Omp {
  const { settings } = pi.pi;
  return settings.get ? settings.get(id) : settings.rawValue({ id, segments: id.split("."), definition: {} });
}

export const named =
  (name: string) =>
  (one: Fields): boolean =>
    one.name === name;
