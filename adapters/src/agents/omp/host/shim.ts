// hookspan shim: passes omp's events to `hookspan hook`. Written by hookspan; do not edit.
//
// omp carries on without a module that fails to load, and dies of a rejected promise. So nothing
// here runs at load but `pi.on`, and every promise is caught.
import { attempt, type Fields } from "../../../module/link.ts";
import { act } from "./shim/actions.ts";
import { unavailable } from "./shim/bridge.ts";
import { type Agent, type Answer, type Omp, setting, shared } from "./shim/common.ts";
import { hasOwnCopy, passOnToCheckouts } from "./shim/isolation.ts";
import { ask } from "./shim/session.ts";
import { vetOwnCommand } from "./shim/watch.ts";

// The shim listens for every event, so that a hook which is added later fires without another migration.
/** Events on which omp waits for an answer. */
const AWAITED = [
  "session_start",
  "session_switch",
  "session_branch",
  "input",
  "before_agent_start",
  "context",
  "before_provider_request",
  "tool_call",
  "tool_approval_requested",
  "tool_result",
  "session_stop",
  "session_before_compact",
  "session_compact",
];
const OBSERVED = [
  "session_shutdown",
  "session.compacting",
  "auto_compaction_start",
  "auto_compaction_end",
  "turn_start",
  "turn_end",
  "message_end",
  "agent_end",
  "tool_approval_resolved",
];
/** These come with every tool call, and omp spends time on each handler, idle or not. */
const FREQUENT = ["context", "before_provider_request", "tool_call", "tool_result"];
/** omp gives each handler 30 s, so a relay of handlers waits for a slow answer. This is a full one. */
const LEGS = 25;
const LEG_MS = 25_000;

export default function hookspan(pi: Omp): void {
  const agent: Agent = { pi, ctx: undefined, ask: (event) => ask(event, agent), admitted: 0, warned: new Set() };
  if (process.env.HOOKSPAN_OFF === "1") {
    const notices = ["hookspan is off (HOOKSPAN_OFF=1): the hooks that it carries do not run."];
    pi.on("session_start", (event: Fields, ctx: Omp) => act({ notices }, event, { ...agent, ctx }));
    return;
  }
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
    const fail = (error: unknown): Answer => unavailable(event.type, error, agent);
    if (first) agent.ctx = ctx;
    if (attempt(() => hasOwnCopy(agent))) return undefined;
    if (first && event.type === "before_agent_start") attempt(() => passOnToCheckouts(pi));
    if (event.type === "turn_start" && !shared.mayGrow) FREQUENT.forEach(fill);
    if (["input", "turn_start", "agent_end"].includes(event.type)) clearTimeout(agent.idle);
    // Any other line in a watched session is seen when it is submitted.
    const begin = (): Promise<Answer> | undefined =>
      event.type === "input" && agent.session ? vetOwnCommand(event.text, agent) : ask(event, agent);
    const answering = first ? begin()?.catch(fail) : underWay.get(key);
    if (!answering) return undefined;
    underWay.delete(key);
    const limit = attempt(() => setting(pi, "extensionHandlers.toolCallTimeoutMs"));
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
