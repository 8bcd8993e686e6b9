// What the modules of one worker have registered, and what they share.
import type { Fields } from "./members.ts";

export type Session = { id: string; cwd: string };
export type Handler = (event: Fields, ctx: Fields) => unknown;
export type Tool = {
  name: string;
  description?: string;
  parameters?: unknown;
  execute: (...all: unknown[]) => unknown;
};
export type Module = {
  path: string;
  handlers: { event: string; run: Handler }[];
  tools: Tool[];
  /** Why it does not load, here or at home. */
  error?: string;
  /** Why it loads at home and not here. */
  broken?: string;
};

/** The variables that the worker started with. */
export const INHERITED: NodeJS.ProcessEnv = { ...process.env };
/** What the modules of one worker share, as those of one omp session do. */
export const state = {
  session: { id: "", cwd: "" } as Session,
  modules: [] as Module[],
  /** The model as the last event that named one had it. */
  model: undefined as Fields | undefined,
  idle: true,
  loading: true,
  registrations: 0,
};
