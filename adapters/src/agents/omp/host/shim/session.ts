// What the bridge is told about the session in which an event happened.
import { attempt, type Fields } from "../../../../module/link.ts";
import { ownBridge } from "./bridge.ts";
import { type Agent, type Answer, JUDGE_MARK, named, type Omp, setting, shared } from "./common.ts";
import { commandOf, watchSession } from "./watch.ts";

/** Fields that are sent only when the bridge asks for `more`. */
const HEAVY = ["messages", "payload", "preparation", "branchEntries", "toolResults", "images"];

/** Whether a file or a flag has set one of omp's settings. */
function isChosen(pi: Omp, id: string): boolean {
  return pi.pi.settings.get ? pi.pi.settings.isConfigured(id) : setting(pi, id) !== undefined;
}

/** Sends an event, with all that the bridge needs to know about where it happened. */
export async function ask(event: Fields, agent: Agent): Promise<Answer> {
  const about = describeSession(event, agent);
  const { link, agents } = ownBridge(agent.ctx.cwd);
  agents.set(about.id, agent);
  const light = Object.fromEntries(Object.entries(event).filter(([key]) => !HEAVY.includes(key)));
  const lastReply = (): number => event.messages.findLastIndex(({ role }: Fields) => role === "assistant");
  if (event.type === "agent_end") light.message = event.messages[lastReply()];
  const answer = await link.send({ agent: about, event: light });
  if (event.type === "session_shutdown") agents.delete(about.id);
  if (!answer.more) return answer;
  const whole = answer.tail ? { ...event, messages: event.messages.slice(lastReply()) } : event;
  return await link.send({ agent: about, event: whole, whole: true, tail: answer.tail });
}

function describeSession(event: Fields, agent: Agent): Fields {
  const { pi, ctx } = agent;
  const id: string = ctx.sessionManager.getSessionId();
  const begins = event.type.startsWith("session_") && event.type !== "session_stop";
  // Reading the entries takes longer as the session grows, so it is not done for each call.
  if (agent.known?.id !== id || begins || event.type === "before_agent_start") {
    const entries: Fields[] = ctx.sessionManager.getEntries();
    const child = entries.find((entry) => entry.type === "session_init");
    agent.known = {
      id,
      subagent: child && (child.agent ?? "task"),
      judging: entries[0]?.customType === JUDGE_MARK,
      has_messages: entries.some((entry) => entry.type === "message"),
    };
    agent.usage = entries.findLast((entry) => entry.message?.role === "assistant")?.message.usage;
  }
  if (event.message?.role === "assistant") agent.usage = event.message.usage;
  const isMain = !agent.known.subagent && !agent.known.judging;
  if (isMain && (!shared.main || begins)) shared.main = id;
  agent.session ??= attempt(() => watchSession(agent, isMain));
  const isAdmitted = event.type === "before_agent_start" && agent.admitted > 0;
  if (isAdmitted) agent.admitted -= 1;
  const isTyped = event.type === "input" || event.type === "submit";
  const tool = event.type === "tool_call" ? attempt(() => pi.getAllTools().find(named(event.toolName))) : undefined;
  return {
    ...agent.known,
    main: shared.main ?? id,
    cwd: ctx.cwd,
    version: pi.pi?.VERSION,
    model: ctx.model?.id,
    provider: ctx.model?.provider,
    context_window: ctx.model?.contextWindow,
    usage: agent.usage,
    has_ui: ctx.hasUI,
    approval_mode: attempt(() => setting(pi, "tools.approvalMode") ?? "yolo"),
    has_default_approvals: attempt(() => !isChosen(pi, "tools.approvalMode")) ?? true,
    has_tool_policy: attempt(() => Object.hasOwn(setting(pi, "tools.approval") ?? {}, event.toolName)),
    is_admitted: isAdmitted,
    unwatched: !agent.session,
    commands: isTyped ? [event.command ?? commandOf(event.text, agent)].flatMap((it) => it ?? []) : [],
    built_in: tool?.sourceInfo ? tool.sourceInfo.source === "builtin" : undefined,
    mcp: event.toolName?.startsWith("mcp__") ? attempt(() => mcpNames(pi, event.toolName)) : undefined,
  };
}

/** An MCP tool's server and name as they spell themselves, which omp's own name for it has lost. */
function mcpNames(pi: Omp, name: string): string[] | undefined {
  const agents: Fields[] = pi.pi.AgentRegistry.global().list();
  const tool = agents.map(({ session }) => session?.getToolByName(name)).find((one) => one?.mcpServerName);
  return tool?.mcpToolName ? [tool.mcpServerName, tool.mcpToolName] : undefined;
}
