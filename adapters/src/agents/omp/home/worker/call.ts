// Calls one handler as omp would, and reports all that it did. `home/answer.rs` reads the report.
import { makeContext } from "./api.ts";
import { backlog, Cut, Deeds, during } from "./deeds.ts";
import { entriesOf, sessionFile } from "./entries.ts";
import type { Line } from "./line.ts";
import { type Fields, isLacking, Lacking } from "./members.ts";
import { type Handler, INHERITED, type Session, state } from "./state.ts";

export type Call = { event: string; payload: Fields; session: Session; timeout: number | null };

/** The field of each event that a handler can change in place. */
const MUTABLE: Record<string, string> = {
  tool_call: "input",
  tool_result: "content",
  context: "messages",
  before_provider_request: "payload",
};

/** A message's place in the host's list. As a symbol it survives a spread and is not printed. */
const PLACE = Symbol("place");

/** The fields that the worker makes from a session's entries. */
const FROM_ENTRIES: Record<string, (session: Session) => unknown> = {
  session_file: sessionFile,
  branchEntries: entriesOf,
};

/** The field of each event that holds the messages which omp is about to summarise. */
const SUMMARISED: Record<string, string> = { session_before_compact: "preparation", "session.compacting": "messages" };

/** The events that come between turns. */
const WHILE_IDLE = ["session_start", "session_switch", "session_shutdown", "input"];

/** The reasons of blocked calls by id, for their `tool_execution_end`. */
const blocked = new Map<unknown, string>();
/** The handlers that have had a `session_start`. */
const started = new WeakSet<Handler>();
let willContinue = false;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** JSON that never fails: what cannot be written, such as a cycle, is left out. */
export function encode(root: unknown): string {
  const path: unknown[] = [];
  return JSON.stringify(root, function (this: unknown, _key: string, value: unknown): unknown {
    if (typeof value === "bigint") return Number(value);
    if (typeof value !== "object" || value === null) return value;
    path.length = path.lastIndexOf(this) + 1;
    if (path.includes(value)) return undefined;
    const shown = PLACE in value ? { ...value, hookspan: value[PLACE] } : value;
    path.push(value, shown);
    return shown;
  });
}

export function changedVariables(): Fields {
  const changed = Object.entries(process.env).filter(([name, value]) => value !== INHERITED[name]);
  return Object.fromEntries(changed.map(([name, value]) => [name, `${value}`]));
}

/** Fills in what depends on earlier handlers, or returns false if the event is not raised after all. */
function prepare(name: string, event: Fields, hints: Fields, signal: AbortSignal): boolean {
  if (hints.if_blocked) {
    const text = blocked.get(event.toolCallId);
    if (text === undefined) return false;
    Object.assign(event, { result: { content: [{ type: "text", text }] }, isError: true });
  }
  if (name === "agent_end" && willContinue) event.willContinue = true;
  if (name === "session_stop" || name === "session_before_compact") event.signal = signal;
  for (const message of name === "context" ? (event.messages as Fields[]) : []) {
    if ("hookspan" in message) Object.assign(message, { [PLACE]: message.hookspan });
    delete message.hookspan;
  }
  return true;
}

function textsIn(value: unknown): string[] {
  const texts: string[] = [];
  JSON.parse(encode(value) ?? "null", (_key, inner: unknown) => void (typeof inner === "string" && texts.push(inner)));
  return texts;
}

/** Whether one of `texts` is no longer in `value`. */
function lacksAny(value: unknown, texts: string[]): boolean {
  const left = new Set(textsIn(value));
  return texts.some((text) => !left.has(text) && ![...left].some((other) => other.includes(text)));
}

/**
 * Adds the fields that come from the conversation, whose length only a handler that reads one pays for.
 * `onFetch` gets each value before the handler does.
 */
function addOnDemand(
  event: Fields,
  names: string[],
  deeds: Deeds,
  session: Session,
  onFetch: (name: string, value: unknown) => void,
): void {
  for (const name of names) {
    const set = (value: unknown): unknown => {
      Object.defineProperty(event, name, { value, writable: true });
      return value;
    };
    const get = (): unknown => {
      if (deeds.over || !deeds.line) throw new Lacking(`under another agent, read \`event.${name}\` in the handler`);
      const own = FROM_ENTRIES[name];
      const value = own ? during.run(deeds, own, session) : deeds.line.fetch(`event.${name}`);
      onFetch(name, value);
      return set(value);
    };
    Object.defineProperty(event, name, { get, set, enumerable: true, configurable: true });
    // A handler that names the field may read it after it has returned, from a timer say.
    if (new RegExp(`\\b${name}\\b`).test(deeds.source)) get();
  }
}

function remember(name: string, id: unknown, report: Fields): void {
  const returned = (report.returned ?? {}) as Fields;
  if (name === "session_stop") willContinue = returned.decision === "block" || returned.continue === true;
  if (name !== "tool_call") return;
  const refusal = returned.block && (returned.reason || "Tool execution was blocked by an extension");
  const reason = report.error ?? report.lacks ?? (report.timed_out ? "The handler timed out" : refusal);
  if (reason) blocked.set(id, String(reason));
  else blocked.delete(id);
}

export async function call(run: Handler, request: Call, line: Line): Promise<Fields> {
  const { event: name, payload, session, timeout } = request;
  const { hookspan: hints = {}, ...event } = payload as { hookspan?: Fields } & Fields;
  const stop = new AbortController();
  if (!prepare(name, event, hints, stop.signal)) return {};
  if (hints.if_first && started.has(run)) return {};
  if (name === "session_start") started.add(run);
  const model = hints.model as Fields | undefined;
  state.model = model && model.id === state.model?.id ? { ...state.model, ...model } : (model ?? state.model);
  state.session = session;
  state.idle = WHILE_IDLE.includes(name);
  const field = MUTABLE[name] ?? "";
  const original = event[field];
  const before = encode(original);
  const deeds = new Deeds(line, `${run}`, timeout === null ? undefined : timeout * 1000);
  if (name === "before_agent_start") deeds.known.set("system_prompt", event.systemPrompt);
  line.onClose = () => deeds.cut("interrupted");
  const report: Fields = {};
  let isAbridged = (): boolean => false;
  const watchSummarised = (fetched: string, value: unknown): void => {
    if (fetched !== SUMMARISED[name]) return;
    const texts = textsIn(value);
    isAbridged = () => lacksAny(value, texts);
  };
  try {
    addOnDemand(event, (hints.on_demand ?? []) as string[], deeds, session, watchSummarised);
    const ctx = makeContext(session, deeds, stop.signal);
    const returned = await Promise.race([deeds.cutShort, during.run(deeds, async () => run(event, ctx))]);
    if (returned instanceof Cut) {
      report[returned.why] = true;
      stop.abort();
    } else if (returned) {
      report.returned = withVerdicts(returned);
    }
  } catch (error) {
    report[isLacking(error) ? "lacks" : "error"] = messageOf(error);
  }
  deeds.end();
  if (name === "agent_end" && !willContinue) state.idle = true;
  remember(name, payload.toolCallId, report);
  if (encode(original) !== before) report.mutated = original;
  if (event[field] !== original) report.assigned = event[field];
  if (name === "session_start" || name === "before_agent_start") report.env = changedVariables();
  return {
    ...report,
    said: [...backlog.said.splice(0), ...deeds.said],
    notices: [...backlog.notices.splice(0), ...deeds.notices],
    aborted: deeds.aborted,
    abridged: isAbridged(),
  };
}

/** A returned value with its verdicts as booleans: omp takes any truthy one, even from a getter. */
function withVerdicts(returned: unknown): Fields {
  const fields = typeof returned === "object" ? (returned as Fields) : {};
  const verdicts = ["block", "cancel", "handled"].filter((key) => key in fields);
  const reason = "reason" in fields && fields.reason ? { reason: String(fields.reason) } : {};
  return { ...fields, ...reason, ...Object.fromEntries(verdicts.map((key) => [key, Boolean(fields[key])])) };
}
