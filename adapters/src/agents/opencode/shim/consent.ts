// Permission hooks in version 1, whose dialog waits for no plugin. So that a refusal holds whoever
// answers first, the hooks are asked before the tool wherever opencode's rules show that it will ask.
import type { Fields, Untyped } from "../../../module/link.ts";
import { type Answer, data, type Gate } from "./gate.ts";
import { actionFor, isAllowedByDefault, needsOf, type Place, type Rule } from "./rules.ts";

export class Consent {
  /** By call: the hooks' answer to its dialog. */
  private readonly answers = new Map<string, Promise<Answer>>();
  /** The dialogs that are open, by id. */
  private readonly dialogs = new Map<string, Fields>();
  /** What the user has allowed for good, without a hook having refused it. */
  private readonly granted: Rule[] = [];
  /** Whether the user has allowed for good what a hook refused, so that opencode may no longer ask. */
  private isOverruled = false;

  constructor(
    private readonly gate: Gate,
    private readonly client: Untyped,
    private readonly place: Place,
  ) {}

  /** Asks the hooks about a call that opencode will ask about, or that only its defaults allow. Throws their refusal. */
  async before(session: string, agent: string | undefined, call: Fields): Promise<void> {
    // If the rules cannot be had, a hook that runs once too often is the lesser harm.
    const fate = await this.foresee(session, agent, call).catch(() => "asked");
    if (!fate) return;
    const fields = { id: call.id, is_unasked: fate === "unasked" };
    const answer = await this.gate.ask(session, "permission", () => fields);
    if (answer.block) throw new Error(answer.block);
    if (answer.allow) this.answers.set(call.id, Promise.resolve(answer));
  }

  private async foresee(session: string, agent: string | undefined, call: Fields): Promise<string | undefined> {
    const agents: Fields[] = await data(this.client.app.agents());
    const { permission: own = [] } = await data(this.client.session.get({ path: { id: session } }));
    const rules: Rule[] = [
      ...(agents.find(({ name }) => name === agent) as Fields).permission,
      ...own,
      ...this.granted,
    ];
    const needs = needsOf(call.name, call.input, this.place);
    const actions = needs.map((need) => actionFor(need, rules));
    // Within quotes a command may have been split wrongly. `refusal` catches those that opencode does ask about.
    const isRough = call.name === "bash" && /["']/.test(call.input.command);
    if (actions.includes("deny") && !isRough) return undefined;
    if (actions.includes("ask") && (!isRough || this.isOverruled || actions[0] === "ask")) return "asked";
    return needs.some((need) => isAllowedByDefault(need, rules, agent)) ? "unasked" : undefined;
  }

  /** Answers a dialog that has opened, if the hooks have an answer. The bridge runs them once for a call. */
  async opened(dialog: Fields): Promise<void> {
    const call = dialog.tool?.callID ?? "";
    const ask = (): Promise<Answer> => this.gate.ask(dialog.sessionID, "permission", () => ({ id: call }));
    const answering =
      this.answers.get(call)?.then((earlier) => (earlier.block || earlier.allow ? earlier : ask())) ?? ask();
    if (call) this.answers.set(call, answering);
    this.dialogs.set(dialog.id, { ...dialog, answering });
    const { block, allow } = await answering;
    if (!block && !allow) return;
    await this.client._client.post({
      url: `/permission/${dialog.id}/reply`,
      body: block ? { reply: "reject", message: block } : { reply: "once" },
      headers: { "Content-Type": "application/json" },
    });
  }

  /** Notes the answer to a dialog, and gives the id of its call. */
  closed({ requestID, reply }: Fields): string | undefined {
    const dialog = this.dialogs.get(requestID);
    this.dialogs.delete(requestID);
    const remember = ({ block }: Answer): void => {
      const patterns: string[] = block ? [] : dialog?.always;
      this.granted.push(...patterns.map((pattern) => ({ permission: dialog?.permission, pattern, action: "allow" })));
      this.isOverruled ||= Boolean(block);
    };
    if (reply === "always") dialog?.answering.then(remember).catch(() => {});
    if (reply === "reject") this.answers.delete(dialog?.tool?.callID);
    return dialog?.tool?.callID;
  }

  /** Why the hooks refuse a call that the user has approved before they had answered. */
  async refusal(call: string): Promise<string | undefined> {
    const answering = this.answers.get(call);
    this.answers.delete(call);
    return (await answering)?.block ?? undefined;
  }
}
