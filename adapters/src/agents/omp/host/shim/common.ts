// The types and the state that all parts of the shim share.
import type { Fields, Untyped } from "../../../../module/link.ts";
import type { Bridge } from "./bridge.ts";

export type Omp = Untyped;
/** One of omp's sessions: the main one, a subagent's or a judge's. */
export type Agent = {
  pi: Omp;
  ctx: Omp;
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
  /** Whether hookspan is ending the turn, which is no interruption by the user. */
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

export const JUDGE_MARK = "hookspan-judge";

/** Shared by every copy of this module, since omp evaluates it again for a nested session. */
const SHARED = Symbol.for("hookspan");
(globalThis as Omp)[SHARED] ??= { bridges: new Map() };
export const shared: { main?: string; mayGrow?: boolean; bridges: Map<string, Bridge> } = (globalThis as Omp)[SHARED];
