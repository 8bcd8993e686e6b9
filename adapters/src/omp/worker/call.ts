// Calls one handler as omp would, and reports all that it did. `home/answer.rs` reads the report.
import { backlog, Deeds, during, type Handler, INHERITED, makeContext, type Session, state } from "./api.ts";
import type { Fields } from "./members.ts";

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
const TIMED_OUT = Symbol("timed out");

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

function remember(name: string, id: unknown, report: Fields, deeds: Deeds): void {
  const returned = (report.returned ?? {}) as Fields;
  if (name === "session_stop") willContinue = returned.decision === "block" || returned.continue === true;
  if (name !== "tool_call") return;
  const refusal = returned.block && !deeds.asked && (returned.reason || "Tool execution was blocked by an extension");
  const reason = report.error ?? (report.timed_out ? "The handler timed out" : refusal);
  if (reason) blocked.set(id, String(reason));
  else blocked.delete(id);
}

export async function call(run: Handler, request: Call, opensDialogs: boolean): Promise<Fields> {
  const { event: name, payload, session, timeout } = request;
  const { hookspan: hints = {}, ...event } = payload as { hookspan?: Fields } & Fields;
  const stop = new AbortController();
  if (!prepare(name, event, hints, stop.signal)) return {};
  if (hints.if_first && started.has(run)) return {};
  if (name === "session_start") started.add(run);
  state.cwd = session.cwd;
  const field = MUTABLE[name] ?? "";
  const original = event[field];
  const before = encode(original);
  const deeds = new Deeds();
  const report: Fields = {};
  let timer: Timer | undefined;
  const limit = new Promise((expire) => {
    if (timeout !== null) timer = setTimeout(expire, timeout * 1000, TIMED_OUT);
  });
  try {
    const ctx = makeContext(session, hints.can_ask === true && opensDialogs, stop.signal);
    const returned = await Promise.race([during.run(deeds, async () => run(event, ctx)), limit]);
    if (returned === TIMED_OUT) {
      report.timed_out = true;
      stop.abort();
    } else if (returned) {
      report.returned = withVerdicts(returned);
    }
  } catch (error) {
    report.error = messageOf(error);
  }
  clearTimeout(timer);
  deeds.over = true;
  remember(name, payload.toolCallId, report, deeds);
  if (encode(original) !== before) report.mutated = original;
  if (event[field] !== original) report.assigned = event[field];
  if (name === "session_start" || name === "before_agent_start") report.env = changedVariables();
  return {
    ...report,
    said: [...backlog.said.splice(0), ...deeds.said],
    notices: [...backlog.notices.splice(0), ...deeds.notices],
    aborted: deeds.aborted,
    asked: deeds.asked,
  };
}

/** A returned value with its verdicts as booleans: omp takes any truthy one, even from a getter. */
function withVerdicts(returned: unknown): Fields {
  const fields = typeof returned === "object" ? (returned as Fields) : {};
  const verdicts = ["block", "cancel", "handled"].filter((key) => key in fields);
  const reason = "reason" in fields && fields.reason ? { reason: String(fields.reason) } : {};
  return { ...fields, ...reason, ...Object.fromEntries(verdicts.map((key) => [key, Boolean(fields[key])])) };
}
