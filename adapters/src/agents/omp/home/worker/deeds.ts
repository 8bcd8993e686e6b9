// Tracks one run of a handler: its side effects, its time limit, and what it asks the agent.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Line } from "./line.ts";
import { Lacking } from "./members.ts";

/** Why a handler is no longer waited for. */
export class Cut {
  constructor(readonly why: "timed_out" | "unasked" | "interrupted") {}
}

export class Deeds {
  said: { text: string; wakes: boolean }[] = [];
  notices: string[] = [];
  aborted = false;
  over = false;
  /** What the agent has told this handler, or was told by the event. */
  readonly known = new Map<string, unknown>();
  private readonly cutting = Promise.withResolvers<Cut>();
  readonly cutShort = this.cutting.promise;
  private timer: Timer | undefined;
  private since = 0;
  private pauses = 0;

  /** `left` is the time limit in milliseconds. */
  constructor(
    readonly line?: Line,
    readonly source = "",
    private left = Number.POSITIVE_INFINITY,
  ) {
    this.runClock();
  }

  private runClock(): void {
    this.since = performance.now();
    if (Number.isFinite(this.left) && !this.over) this.timer = setTimeout(() => this.cut("timed_out"), this.left);
  }

  cut(why: Cut["why"]): void {
    this.cutting.resolve(new Cut(why));
  }

  /** Stops the clock until `waiting` is over. */
  async paused<T>(waiting: Promise<T>): Promise<T> {
    if (this.pauses++ === 0) {
      clearTimeout(this.timer);
      this.left -= performance.now() - this.since;
    }
    const result = await waiting;
    if (--this.pauses === 0) this.runClock();
    return result;
  }

  end(): void {
    this.over = true;
    clearTimeout(this.timer);
  }
}

export const during = new AsyncLocalStorage<Deeds>();
/** What was done outside any handler. It goes out with the next answer. */
export const backlog = new Deeds();

export function deeds(): Deeds {
  const own = during.getStore();
  return own && !own.over ? own : backlog;
}

/** What the agent says `about` the session. Outside a handler it cannot be asked, and its last word stands. */
export function told(about: string): unknown {
  const { line, known } = deeds();
  if (line && !known.has(about)) {
    known.set(about, line.fetch(about));
    backlog.known.set(about, known.get(about));
  }
  if (!known.has(about)) throw new Lacking(`under another agent, \`${about}\` is known only while a handler runs`);
  return known.get(about);
}

/** As `told`, for what omp too may not know. */
export const toldIfPossible = (about: string): unknown => (deeds().line ? told(about) : backlog.known.get(about));
