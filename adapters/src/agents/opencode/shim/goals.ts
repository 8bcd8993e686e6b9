// In version 2 the objective of `/goal` goes to the model in opencode's own messages, past the hook on prompts.
import type { Fields } from "../../../module/link.ts";
import { type Answer, BLOCKED, type Gate, joined, textOf } from "./gate.ts";

const OBJECTIVE = /(?<=<untrusted_objective>\n).*?(?=\n<\/untrusted_objective>)/gs;

const NOT_REWRITTEN = "A hook changed this goal, but opencode would keep the original. Set this one instead:";

export class Goals {
  /** The hooks' answer to each objective. */
  private readonly answers = new Map<string, Answer>();

  /** `text` with each objective as the hooks have left it. One that they have not seen yet is left out. */
  vetted(text: string): string {
    return text.replace(OBJECTIVE, (objective) => {
      const answer = this.answers.get(objective);
      if (!answer) return "";
      return answer.block ? BLOCKED : joined(answer.text ?? objective, answer.context);
    });
  }

  /**
   * Changes the messages of a request. If the request is for a goal that the hooks refuse or take text out of,
   * gives the reason: opencode checks on a goal with requests that no plugin sees, and pauses one whose turn fails.
   */
  async apply(gate: Gate, session: string, messages: Fields[]): Promise<string | undefined> {
    const last = messages.findLastIndex((message) => message.role === "user");
    let refusal: string | undefined;
    for (const [index, message] of messages.entries()) {
      const text = message.role === "user" ? textOf(message.content) : "";
      const objectives: string[] = text.match(OBJECTIVE) ?? [];
      for (const objective of objectives) {
        const prompt = { text: objective, is_first: messages.length === 1 };
        const answer = this.answers.get(objective) ?? (await gate.ask(session, "prompt", () => prompt));
        this.answers.set(objective, answer);
        const isAbridged = answer.text != null && !answer.text.includes(objective);
        const isCurrent = index === last && !text.startsWith("<conversation-checkpoint>");
        if (isCurrent) refusal = answer.block ?? (isAbridged ? joined(NOT_REWRITTEN, answer.text) : undefined);
      }
      if (objectives.length === 0) continue;
      const others = message.content.filter((part: Fields) => part.type !== "text");
      messages[index] = { ...message, content: [{ type: "text", text: this.vetted(text) }, ...others] };
    }
    return refusal;
  }
}
