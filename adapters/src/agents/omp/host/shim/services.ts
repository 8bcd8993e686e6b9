// What the bridge asks of omp while hooks run: dialogs, the history, the tools and the model.
import { attempt, type Fields } from "../../../../module/link.ts";
import { act } from "./actions.ts";
import { type Agent, JUDGE_MARK, type Omp, setting, shared } from "./common.ts";

/** Does what the bridge asks for while hooks run. */
export async function serve(wish: Fields, agents: Map<string, Agent>): Promise<unknown> {
  const agent = agents.get(wish.agent) ?? agents.get(shared.main ?? "");
  if (!agent) throw new Error("omp's session is over");
  const { pi, ctx } = agent;
  switch (wish.op) {
    case "confirm":
      return await ctx.ui.confirm(wish.title, wish.message);
    case "select":
      return await ctx.ui.select(wish.title, wish.options);
    case "input":
      return await (wish.initial ? ctx.ui.editor(wish.title, wish.initial) : ctx.ui.input(wish.title, wish.hint));
    case "tools": {
      const active = new Set(pi.getActiveTools());
      return pi
        .getAllTools()
        .filter(({ name }: Fields) => active.has(name))
        .map(({ name, description, parameters }: Fields) => {
          const schema = attempt(() => parameters.toJsonSchema()) ?? parameters;
          return { name, description, schema };
        });
    }
    case "status":
      return ctx.ui.setStatus("hookspan", wish.text ?? undefined);
    case "history":
      return history(ctx.sessionManager, wish).map((entry) => entry.message ?? entry);
    case "judge":
      return await judge(wish, agent);
    default:
      return act(wish.answer, {}, agent);
  }
}

/** The session's messages after the first `skip`, or its last `count`, which are found from the end. */
function history(manager: Omp, { skip, count }: Fields): Fields[] {
  const isMessage = (entry: Fields): boolean => entry.type === "message" || entry.type === "custom_message";
  if (count === undefined) return manager.getEntries().filter(isMessage).slice(skip);
  const last: Fields[] = [];
  for (let entry = manager.getLeafEntry(); entry && last.length < count; entry = manager.getEntry(entry.parentId)) {
    if (isMessage(entry)) last.push(entry);
  }
  return last.reverse();
}

/** The last message of omp's own model. With tools it runs as a nested agent, under every hook. */
async function judge(question: Fields, { pi, ctx }: Agent): Promise<unknown> {
  const isNamed = (model: Fields): boolean =>
    model.provider === ctx.model?.provider && model.id.includes(question.model);
  const model = (question.model && ctx.models.list().find(isNamed)) || ctx.model;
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
      "tools.approvalMode": setting(pi, "tools.approvalMode") ?? "yolo",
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
    // The session's own `prompt` would attach each `@path` in the question, and act on omp's keywords.
    await session.agent.prompt(question.prompt);
    return session.getLastAssistantMessage();
  } finally {
    await session.dispose();
  }
}
