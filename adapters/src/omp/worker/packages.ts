// Answers imports of omp's own packages, which are not installed beside the modules.
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { logger } from "./api.ts";
import { assemble, type Fields, missing, PACKAGES } from "./members.ts";
import { Type, zod } from "./schema.ts";

const isFor =
  (tool: string) =>
  (event: Fields): boolean =>
    event.toolName === tool;

const STAND_INS = assemble("package", {
  Type,
  StringEnum: (values: string[], options?: Fields): Fields => ({ type: "string", enum: values, ...options }),
  z: zod,
  logger,
  defineTool: (tool: unknown): unknown => tool,
  isToolCallEventType: (tool: string, event: Fields): boolean => isFor(tool)(event),
  isBashToolResult: isFor("bash"),
  isReadToolResult: isFor("read"),
  isEditToolResult: isFor("edit"),
  isWriteToolResult: isFor("write"),
  isGrepToolResult: isFor("grep"),
});

const SPECIFIER = /(?:\bfrom|\bimport|\brequire)\s*\(?\s*["']([^"'\n]+)["']/g;
const NAME_LIST = /\b(?:import|export|const)\s[^;{}]*?\{([^{}]*)\}/g;

/**
 * Provides every such package that `modules` and their relative imports name. One unknown import
 * would keep a whole module from loading, so each name that they import is exported, and the
 * unknown ones throw when they are used.
 */
export function providePackages(modules: string[]): void {
  const files = new Set(modules);
  const packages = new Set<string>();
  const exports: Fields = {};
  for (const file of files) {
    try {
      const text = readFileSync(file, "utf8");
      for (const [, names = ""] of text.matchAll(NAME_LIST)) {
        for (const name of names.match(/[\w$]+/g) ?? []) exports[name] = missing(`\`${name}\``);
      }
      for (const [, specifier = ""] of text.matchAll(SPECIFIER)) {
        if (PACKAGES.some((start) => specifier.startsWith(start))) packages.add(specifier);
        else if (specifier.startsWith(".")) files.add(resolved(specifier, file));
      }
    } catch {
      // Loading the module reports what cannot be read.
    }
  }
  Object.assign(exports, STAND_INS, { default: STAND_INS });
  Bun.plugin({
    name: "omp's packages",
    setup(build): void {
      for (const name of packages) build.module(name, () => ({ loader: "object", exports }));
    },
  });
}

function resolved(specifier: string, from: string): string {
  try {
    return Bun.resolveSync(specifier, dirname(from));
  } catch {
    return from;
  }
}
