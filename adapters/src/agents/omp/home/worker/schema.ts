// Small stand-ins for zod and TypeBox: enough to describe a tool's input and to check a value.
import { type Fields, partOf } from "./members.ts";

type Issue = { path: (string | number)[]; message: string };
type Check = (value: unknown, path: Issue["path"], issues: Issue[]) => unknown;

const kindOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
const size = (value: unknown): number => (typeof value === "number" ? value : (value as string).length);
const mapValues = <A, B>(fields: Record<string, A>, change: (value: A) => B): Record<string, B> =>
  Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, change(value)]));

class Schema {
  constructor(
    readonly json: Fields,
    readonly check: Check = (value) => value,
    readonly isOptional = false,
    readonly shape: Record<string, Schema> = {},
  ) {}

  /** This schema, and then `next` on the values that it accepts. */
  private andThen(json: Fields, next: Check): Schema {
    const check: Check = (value, path, issues) => {
      const before = issues.length;
      const parsed = this.check(value, path, issues);
      return issues.length === before ? next(parsed, path, issues) : parsed;
    };
    return new Schema({ ...this.json, ...json }, check, this.isOptional, this.shape);
  }

  refine(accepts: (value: never) => unknown, message: unknown = "Invalid input", json: Fields = {}): Schema {
    return this.andThen(json, (value, path, issues) => {
      if (!accepts(value as never)) issues.push({ path, message: `${(message as Fields).message ?? message}` });
      return value;
    });
  }

  private limitName(end: "min" | "max"): string {
    return end + ({ string: "Length", array: "Items" }[`${this.json.type}`] ?? "imum");
  }

  private or(stand: (value: unknown) => boolean, instead: () => unknown, json: Fields, optional: boolean): Schema {
    const check: Check = (value, path, issues) => (stand(value) ? instead() : this.check(value, path, issues));
    return new Schema(json, check, optional);
  }

  private withOtherKeys(handle: (parsed: Fields, others: Fields, fail: (why: string) => void) => unknown): Schema {
    const check: Check = (value, path, issues) => {
      const others = Object.entries(value ?? {}).filter(([key]) => !(key in this.shape));
      const parsed = this.check(value, path, issues) as Fields;
      return handle(parsed, Object.fromEntries(others), (message) => issues.push({ path, message }));
    };
    return new Schema(this.json, check, this.isOptional, this.shape);
  }

  describe = (description: string): Schema => this.andThen({ description }, (value) => value);
  transform = (change: (value: unknown) => unknown): Schema => this.andThen({}, (value) => change(value));
  trim = (): Schema => this.transform((value) => `${value}`.trim());
  min = (least: number, why: unknown = "Too small"): Schema =>
    this.refine((value) => size(value) >= least, why, { [this.limitName("min")]: least });
  max = (most: number, why: unknown = "Too big"): Schema =>
    this.refine((value) => size(value) <= most, why, { [this.limitName("max")]: most });
  nonempty = (): Schema => this.min(1);
  nonnegative = (): Schema => this.min(0);
  positive = (): Schema => this.refine((value: number) => value > 0, "Too small", { exclusiveMinimum: 0 });
  int = (): Schema => this.refine(Number.isInteger, "Expected an integer", { type: "integer" });
  url = (): Schema => this.refine((value: string) => URL.canParse(value), "Invalid URL");
  regex = (pattern: RegExp, why?: unknown): Schema =>
    this.refine((value: string) => pattern.test(value), why, { pattern: pattern.source });
  startsWith = (start: string): Schema => this.refine((value: string) => value.startsWith(start));
  endsWith = (end: string): Schema => this.refine((value: string) => value.endsWith(end));
  optional = (): Schema => this.or(isUndefined, () => undefined, this.json, true);
  default = (value: unknown): Schema => this.or(isUndefined, () => value, { ...this.json, default: value }, true);
  nullable = (): Schema => this.or(isNull, () => null, { anyOf: [this.json, { type: "null" }] }, this.isOptional);
  nullish = (): Schema => this.nullable().optional();
  array = (): Schema => array(this);
  extend = (more: Record<string, Schema>): Schema => object({ ...this.shape, ...more });
  partial = (): Schema => object(mapValues(this.shape, (field) => field.optional()));
  passthrough = (): Schema => this.withOtherKeys((parsed, others) => ({ ...parsed, ...others }));
  strict = (): Schema =>
    this.withOtherKeys((parsed, others, fail) => {
      for (const key of Object.keys(others)) fail(`Unrecognized key "${key}"`);
      return parsed;
    });

  safeParse = (value: unknown): { success: boolean; data?: unknown; error?: Error } => {
    const issues: Issue[] = [];
    const data = this.check(value, [], issues);
    if (issues.length === 0) return { success: true, data };
    const message = issues.map((issue) => [...issue.path, issue.message].join(": ")).join("; ");
    return { success: false, error: Object.assign(new Error(message), { issues }) };
  };

  parse = (value: unknown): unknown => {
    const { error, data } = this.safeParse(value);
    if (error) throw error;
    return data;
  };
}

Object.setPrototypeOf(Schema.prototype, partOf("a zod schema", {}));

const isUndefined = (value: unknown): boolean => value === undefined;
const isNull = (value: unknown): boolean => value === null;

function typed(type: string, json: Fields = {}, inside: Check = (value) => value, shape = {}): Schema {
  const check: Check = (value, path, issues) =>
    kindOf(value) === type
      ? inside(value, path, issues)
      : void issues.push({ path, message: `Expected ${type}, received ${kindOf(value)}` });
  return new Schema({ type, ...json }, check, false, shape);
}

function array(item: Schema): Schema {
  return typed("array", { items: item.json }, (items, path, issues) =>
    (items as unknown[]).map((value, index) => item.check(value, [...path, index], issues)),
  );
}

function object(shape: Record<string, Schema> = {}): Schema {
  const required = Object.keys(shape).filter((key) => !shape[key]?.isOptional);
  const inside: Check = (value, path, issues) => {
    const parsed = Object.entries(shape).map(([key, field]) => [
      key,
      field.check((value as Fields)[key], [...path, key], issues),
    ]);
    return Object.fromEntries(parsed.filter(([, field]) => field !== undefined));
  };
  return typed("object", { properties: mapValues(shape, (field) => field.json), required }, inside, shape);
}

const oneOf = (values: unknown[]): Schema =>
  new Schema({ type: kindOf(values[0]), enum: values }).refine((value) => values.includes(value), "Invalid option");

const builders = {
  string: (): Schema => typed("string"),
  number: (): Schema => typed("number"),
  boolean: (): Schema => typed("boolean"),
  null: (): Schema => typed("null"),
  any: (): Schema => new Schema({}),
  unknown: (): Schema => new Schema({}),
  literal: (value: unknown): Schema => oneOf([value]),
  enum: oneOf,
  array,
  object,
  optional: (inner: Schema): Schema => inner.optional(),
  record: (key: Schema, item: Schema = key): Schema =>
    typed("object", { additionalProperties: item.json }, (fields, path, issues) =>
      mapValues(fields as Fields, (value) => item.check(value, path, issues)),
    ),
  union: (options: Schema[]): Schema =>
    new Schema({ anyOf: options.map((option) => option.json) }, (value, path, issues) => {
      const accepted = options.map((option) => option.safeParse(value)).find(({ success }) => success);
      return accepted ? accepted.data : void issues.push({ path, message: "Invalid input" });
    }),
};

export const zod = partOf("zod", { ...builders, z: partOf("zod", builders) });

const OPTIONAL = Symbol("optional");
const plain =
  (type: string) =>
  (options?: Fields): Fields => ({ type, ...options });

export const Type = partOf("Type", {
  String: plain("string"),
  Number: plain("number"),
  Integer: plain("integer"),
  Boolean: plain("boolean"),
  Null: plain("null"),
  Any: (options?: Fields): Fields => ({ ...options }),
  Unknown: (options?: Fields): Fields => ({ ...options }),
  Unsafe: (options?: Fields): Fields => ({ ...options }),
  Literal: (value: unknown, options?: Fields): Fields => ({ type: kindOf(value), const: value, ...options }),
  Array: (items: Fields, options?: Fields): Fields => ({ type: "array", items, ...options }),
  Union: (anyOf: Fields[], options?: Fields): Fields => ({ anyOf, ...options }),
  Record: (_key: Fields, item: Fields): Fields => ({ type: "object", additionalProperties: item }),
  Optional: (inner: Fields): Fields => ({ ...inner, [OPTIONAL]: true }),
  Object: (properties: Record<string, Fields>, options?: Fields): Fields => {
    const required = Object.entries(properties).filter(([, field]) => !(OPTIONAL in field));
    return { type: "object", properties, required: required.map(([key]) => key), ...options };
  },
});

/** A tool's `parameters` as JSON Schema. */
export function jsonSchema(parameters: unknown): unknown {
  if (parameters instanceof Schema) return parameters.json;
  return (parameters as { toJSONSchema?: () => unknown })?.toJSONSchema?.() ?? parameters ?? { type: "object" };
}

/** A tool's input, checked and with its defaults where `parameters` can do that. */
export function parsedInput(parameters: unknown, input: unknown): unknown {
  return (parameters as Partial<Schema>)?.parse?.(input) ?? input;
}
