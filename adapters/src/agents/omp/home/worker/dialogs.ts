// The dialogs of `ctx.ui`. A handler gets the person's answer, or none at all.
import { type Deeds, deeds, toldIfPossible } from "./deeds.ts";
import { type Fields, Lacking } from "./members.ts";

type Options = { signal?: AbortSignal };
type Answer = "yes" | "no" | "nobody_there" | { text: string };

export const hasUI = (): boolean => toldIfPossible("attended") === true;

/** `owner` is the run that was given these dialogs. */
export function makeDialogs(owner: Deeds): Fields {
  async function ask(dialog: Fields, options?: Options): Promise<Answer> {
    if (options?.signal?.aborted) return "no";
    const run = deeds();
    if (!run.line) {
      if (toldIfPossible("attended") === false) return "nobody_there";
      throw new Lacking("under another agent, a dialog can be opened only while a handler runs");
    }
    const { answer } = await run.paused(run.line.ask({ dialog, handler: run === owner ? run.source : "" }));
    if (answer) return answer as Answer;
    // Even a made-up refusal is not safe: a handler may take all but one option for a yes, and remember it.
    run.cut("unasked");
    throw new Error("this agent cannot show a module's dialog");
  }
  const text = (answer: Answer): string | undefined => (typeof answer === "object" ? answer.text : undefined);
  const label = (item: unknown): string => `${(item as Fields | undefined)?.label ?? item}`;
  return {
    confirm: async (title: unknown, message: unknown, options?: Options): Promise<boolean> =>
      (await ask({ kind: "confirm", title: `${title}`, text: `${message ?? ""}` }, options)) === "yes",
    select: async (title: unknown, items: unknown[], options?: Options): Promise<string | undefined> =>
      text(await ask({ kind: "select", title: `${title}`, options: items.map(label) }, options)),
    input: async (title: unknown, hint: unknown, options?: Options): Promise<string | undefined> =>
      text(await ask({ kind: "input", title: `${title}`, hint: `${hint ?? ""}`, initial: "" }, options)),
    editor: async (title: unknown, initial: unknown, options?: Options): Promise<string | undefined> =>
      text(await ask({ kind: "input", title: `${title}`, hint: "", initial: `${initial ?? ""}` }, options)),
  };
}
