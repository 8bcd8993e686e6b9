// In version 2 the output of a job in the background arrives as a message, which no plugin can change
// in the store. So it is shown to the hooks once, and replaced wherever the conversation is read.
import type { Fields } from "../../../module/link.ts";
import { type Gate, joined, textOf } from "./gate.ts";

const NOTICE = /^(<(shell|subagent) \w+="([^"]*)".*? (?:command|description)="(.*?)"[^\n]*>\n)(.*)\n<\/\2>/s;
/** After a compaction the last messages stand in one text. */
const QUOTED = /(?<=\[Synthetic context\]: )<(shell|subagent) .*?\n<\/\1>(?=\n\n\[[A-Z]|\n<\/recent-context>)/gs;

/** The notices that a message is or quotes. */
function noticesIn(text: string): string[] {
  if (text.startsWith("<conversation-checkpoint>")) return (text.match(QUOTED) ?? []).filter((one) => NOTICE.test(one));
  return NOTICE.test(text) ? [text] : [];
}

export class LateOutput {
  /** By notice: the hooks' work on it, and the text that they leave. */
  private readonly showing = new Map<string, Promise<void>>();
  private readonly shown = new Map<string, string>();

  /** `text` with each notice as the hooks have left it. One that they have not seen yet has no output. */
  vetted(text: string): string {
    const put = (whole: string, notice: string): string =>
      whole.replace(notice, () => this.shown.get(notice) ?? notice.replace(NOTICE, "$1\n</$2>"));
    return noticesIn(text).reduce(put, text);
  }

  /** Changes the messages of a request. */
  async apply(gate: Gate, session: string, messages: Fields[]): Promise<void> {
    for (const [index, message] of messages.entries()) {
      const text = message.role === "user" ? textOf(message.content) : "";
      const notices = noticesIn(text);
      for (const notice of notices) {
        if (!this.showing.has(notice)) this.showing.set(notice, this.show(gate, session, notice));
        await this.showing.get(notice);
      }
      if (notices.length > 0) messages[index] = { ...message, content: [{ type: "text", text: this.vetted(text) }] };
    }
  }

  private async show(gate: Gate, session: string, notice: string): Promise<void> {
    const [, head, name, id, subject, output] = NOTICE.exec(notice) ?? [];
    const input = name === "shell" ? { command: subject } : { prompt: subject };
    const call = { id, name, input: { ...input, background: true } };
    const { text, context } = await gate.ask(session, "after", () => ({ call, result: { text: output } }));
    this.shown.set(notice, joined(text == null ? notice : `${head}${text}\n</${name}>`, context));
  }
}
