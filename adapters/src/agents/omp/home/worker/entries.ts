// `ctx.sessionManager`: the host's conversation, and what modules have appended, as omp's entries.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { told } from "./deeds.ts";
import { assemble, type Fields, partOf } from "./members.ts";
import { type Session, state } from "./state.ts";

type Entry = Fields & { id: string; timestamp: string };
type Notes = { started: string; name: unknown; appended: Entry[] };

const notes = new Map<string, Notes>();

/** What modules have added to a session. */
export function notesOn({ id }: Session): Notes {
  const own = notes.get(id) ?? { started: new Date().toISOString(), name: undefined, appended: [] };
  notes.set(id, own);
  return own;
}

export function appendEntry(session: Session, customType: string, data: unknown): void {
  const [id, timestamp] = [crypto.randomUUID().slice(0, 8), new Date().toISOString()];
  notesOn(session).appended.push({ type: "custom", customType, data, id, timestamp });
}

export function entriesOf(session: Session): Entry[] {
  const appended = [...notesOn(session).appended];
  const { provider, id: model } = state.model ?? {};
  const opening = { type: "model_change", id: "ffffffff", timestamp: notesOn(session).started };
  const entries: Entry[] = model ? [{ ...opening, model: provider ? `${provider}/${model}` : model }] : [];
  for (const [place, message] of (told("history") as Fields[]).entries()) {
    const timestamp = new Date(message.timestamp as number).toISOString();
    while (appended[0] && appended[0].timestamp < timestamp) entries.push(...appended.splice(0, 1));
    entries.push({ type: "message", id: place.toString(16).padStart(8, "0"), timestamp, message });
  }
  return entries.concat(appended).map((entry, place, all) => ({ ...entry, parentId: all[place - 1]?.id ?? null }));
}

function headerOf(session: Session): Fields {
  return { type: "session", version: 3, id: session.id, timestamp: notesOn(session).started, cwd: session.cwd };
}

/** A file that holds the session as it is now. Each call brings it up to date. */
export function sessionFile(session: Session): string {
  const path = join(import.meta.dir, `${encodeURIComponent(session.id)}.jsonl`);
  const records = [headerOf(session), ...entriesOf(session)];
  writeFileSync(path, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  return path;
}

export function makeSessionManager(session: Session): Fields {
  const entries = (): Entry[] => entriesOf(session);
  const members = assemble("ctx.sessionManager", {
    getSessionId: (): string => session.id,
    getSessionFile: (): string => sessionFile(session),
    getSessionName: (): unknown => notesOn(session).name,
    getCwd: (): string => session.cwd,
    getRecordedCwd: (): string => session.cwd,
    getHeader: (): Fields => headerOf(session),
    getEntries: entries,
    getBranch(leaf?: string): Entry[] {
      const all = entries();
      return leaf ? all.slice(0, all.findIndex(({ id }) => id === leaf) + 1) : all;
    },
    getEntry: (wanted: string): Entry | undefined => entries().find(({ id }) => id === wanted),
    getLeafEntry: (): Entry | undefined => entries().at(-1),
    getLeafId: (): string | null => entries().at(-1)?.id ?? null,
  });
  // omp hands over its whole manager, which has far more members than its type shows.
  return partOf("ctx.sessionManager", members);
}
