// The table of omp's API members, applied to the objects that modules get.
import table from "./members.json";

export type Fields = Record<string, unknown>;

const names = (group: Record<string, string>, owner: string): string[] => group[owner]?.split(" ") ?? [];

/** The starts of the package names that omp answers with its own code. */
export const PACKAGES: string[] = table.packages.split(" ");

/** A use of something that omp has and hookspan has not. It is hookspan's failure, not the module's. */
export class Lacking extends Error {}

/** Whether a module failed for want of something that it has at home. */
export function isLacking(error: unknown): boolean {
  if (error instanceof AggregateError) return error.errors.some(isLacking);
  const { message, cause } = (error ?? {}) as Fields;
  // Bun's own errors for a package that was not provided, or a name that it does not export.
  const imported = /(?:Cannot find (?:module|package)|not found in module) ['"]([^'"]+)/.exec(`${message}`)?.[1];
  const isOwn = PACKAGES.some((start) => imported?.startsWith(start));
  return error instanceof Lacking || isOwn || cause instanceof Lacking;
}

/** Stands for a member that only omp has. It can be passed around, and any use of it throws. */
export function missing(name: string): unknown {
  function fail(): never {
    throw new Lacking(`${name} exists only in omp; hookspan cannot provide it under another agent`);
  }
  return new Proxy(fail, { get: (own, key) => (key === "prototype" ? own.prototype : fail()) });
}

/** What the language and libraries look up on any object, to learn whether it has it. */
const PROBED = ["then", "toJSON", "toJSONSchema", "__esModule"];

/** A stand-in for one of omp's libraries, whose other members are missing and not undefined. */
export function partOf<T extends object>(library: string, provided: T): T {
  return new Proxy(provided, {
    get: (own, key, receiver) =>
      typeof key === "symbol" || key in own || PROBED.includes(key)
        ? Reflect.get(own, key, receiver)
        : missing(`${library}.${key}`),
  });
}

/** The object `owner` as the table has it, with its working members, getters too, taken from `working`. */
export function assemble(owner: string, working: Fields): Fields {
  const assembled: Fields = {};
  for (const name of names(table.ignored, owner)) assembled[name] = (): void => {};
  for (const name of [...names(table.works, owner), ...names(table.missing, owner)]) {
    const member = Object.getOwnPropertyDescriptor(working, name);
    if (member) Object.defineProperty(assembled, name, member);
    else assembled[name] = missing(`${owner}.${name}`);
  }
  return assembled;
}
