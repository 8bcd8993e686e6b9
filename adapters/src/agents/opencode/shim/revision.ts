// Applies the hooks' changes to the conversation of one request. The stored conversation stays as it is.
import type { Fields } from "../../../module/link.ts";
import { type Gate, joined, shared } from "./gate.ts";

/** A provider refuses a call that has no result. */
const REMOVED = "(A hook removed this result.)";

/** How one version's messages are read and changed. */
export type Form = {
  /** A message as the core's: one for what was said, if anything was, and one for each result. */
  read(message: Fields): Fields[];
  /** The message with what was said, if that is left, and with the results that are left, by call. */
  write(message: Fields, said: Fields | undefined, results: Map<string, string>): Fields[];
  /** A new message of the user's, which is to stand beside `near`. */
  make(text: string, near: Fields): Fields;
};

/** Shows `messages` to the hooks, and changes them in place. */
export async function revise(gate: Gate, session: string, messages: Fields[], form: Form): Promise<void> {
  let count = 0;
  const groups = messages.map((message) => form.read(message).map((one): Fields => ({ ...one, index: count++ })));
  const { history, block } = await gate.ask(session, "history", () => ({ messages: groups.flat() }));
  if (block) shared.halts.set(session, block);
  if (!history) return;
  const kept = new Map<number, Fields>();
  /** What hooks have added, by the message that follows it. Nothing may stand between a call and its result. */
  const added = new Map<number, string>();
  let waiting = "";
  for (const one of history) {
    if (one.index == null || kept.has(one.index)) {
      waiting = joined(waiting, one.text);
      continue;
    }
    kept.set(one.index, one);
    if (one.role === "tool" || !waiting) continue;
    added.set(one.index, waiting);
    waiting = "";
  }
  let calls: Fields[] = [];
  const revised = messages.flatMap((message, place) => {
    const group = groups[place] ?? [];
    const old = group.find((one) => one.role !== "tool");
    const said = old && kept.get(old.index);
    if (old) calls = said?.calls ?? [];
    const left = group.filter((one) => calls.some(({ id }) => id === one.call_id));
    const results = new Map<string, string>(left.map((one) => [one.call_id, kept.get(one.index)?.text ?? REMOVED]));
    const isSame = group.every((one) =>
      one.role === "tool" ? results.get(one.call_id) === one.text : said && gist(said) === gist(one),
    );
    const before = added.has(old?.index) ? [form.make(added.get(old?.index) ?? "", message)] : [];
    return [...before, ...(isSame ? [message] : form.write(message, said, results))];
  });
  const last = messages.at(-1);
  if (waiting && last) revised.push(form.make(waiting, last));
  messages.splice(0, messages.length, ...revised);
}

const gist = ({ text, calls = [] }: Fields): string =>
  JSON.stringify([text, calls.map(({ id, input }: Fields) => [id, input])]);

/** `parts` with `text` in place of all their texts. */
export function withText(parts: Fields[], text: string, blank: Fields = {}): Fields[] {
  const first = parts.findIndex((part) => part.type === "text" && !part.ignored);
  const own = text ? [{ ...(parts[first] ?? blank), type: "text", text }] : [];
  const others = (some: Fields[]): Fields[] => some.filter((part) => part.type !== "text");
  const place = Math.max(first, 0);
  return [...others(parts.slice(0, place)), ...own, ...others(parts.slice(place))];
}
