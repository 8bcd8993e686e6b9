// The table of omp's API members, applied to the objects that modules get.
import table from "./members.json";

export type Fields = Record<string, unknown>;

const names = (group: Record<string, string>, owner: string): string[] => group[owner]?.split(" ") ?? [];

/** The starts of the package names that omp answers with its own code. */
export const PACKAGES: string[] = table.packages.split(" ");

/** Stands for a member that only omp has. It can be passed around, and any use of it throws. */
export function missing(name: string): unknown {
  function fail(): never {
    throw new Error(`${name} exists only in omp; hookspan cannot provide it under another agent`);
  }
  return new Proxy(fail, { get: (own, key) => (key === "prototype" ? own.prototype : fail()) });
}

/** The object `owner` as the table has it, with its working members taken from `working`. */
export function assemble(owner: string, working: Fields): Fields {
  return Object.fromEntries([
    ...names(table.works, owner).map((name) => [name, name in working ? working[name] : missing(`${owner}.${name}`)]),
    ...names(table.ignored, owner).map((name) => [name, (): void => {}]),
    ...names(table.missing, owner).map((name) => [name, missing(`${owner}.${name}`)]),
  ]);
}
