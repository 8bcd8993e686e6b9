// Prints, for each matcher on stdin, the names that it matches by the specification's three rules.
function matches(matcher: string, name: string): boolean {
  if (matcher === "" || matcher === "*") return true;
  if (/^[\w\- ,|]+$/.test(matcher)) return name !== "" && matcher.split(/[|,]/).some((item) => item.trim() === name);
  try {
    return new RegExp(matcher).test(name);
  } catch {
    return false;
  }
}

const { matchers, names } = (await Bun.stdin.json()) as { matchers: string[]; names: string[] };
await Bun.write(Bun.stdout, JSON.stringify(matchers.map((matcher) => names.filter((name) => matches(matcher, name)))));
