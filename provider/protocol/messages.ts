import { type IField, Root, type Type } from "protobufjs/light";

// This provider reads or writes these fields of Terraform's plugin protocol 6. Only their numbers are on the wire.

const one = (id: number, type: string): IField => ({ id, type });
const many = (id: number, type: string): IField => ({ id, type, rule: "repeated" });

const fields = {
  Empty: {},
  Value: { msgpack: one(1, "bytes") },
  RawState: { json: one(1, "bytes") },
  Step: { attributeName: one(1, "string") },
  Path: { steps: many(1, "Step") },
  Diagnostic: {
    severity: one(1, "int32"),
    summary: one(2, "string"),
    detail: one(3, "string"),
    attribute: one(4, "Path"),
  },
  Attribute: {
    name: one(1, "string"),
    type: one(2, "bytes"),
    required: one(4, "bool"),
    optional: one(5, "bool"),
    computed: one(6, "bool"),
    sensitive: one(7, "bool"),
    nestedType: one(10, "NestedType"),
  },
  NestedType: { attributes: many(1, "Attribute"), nesting: one(3, "int32") },
  NestedBlock: { typeName: one(1, "string"), block: one(2, "Block"), nesting: one(3, "int32") },
  Block: { attributes: many(2, "Attribute"), blockTypes: many(3, "NestedBlock") },
  Schema: { version: one(1, "int32"), block: one(2, "Block") },
  SchemaEntry: { key: one(1, "string"), value: one(2, "Schema") },
  Capabilities: { planDestroy: one(1, "bool"), getProviderSchemaOptional: one(2, "bool") },
  Parameter: { name: one(1, "string"), type: one(2, "bytes") },
  Return: { type: one(1, "bytes") },
  Function: { parameters: many(1, "Parameter"), returns: one(3, "Return") },
  FunctionEntry: { key: one(1, "string"), value: one(2, "Function") },
  FunctionsResponse: { functions: many(1, "FunctionEntry") },
  CallRequest: { name: one(1, "string"), args: many(2, "Value") },
  FunctionError: { text: one(1, "string") },
  CallResponse: { result: one(1, "Value"), error: one(2, "FunctionError") },
  SchemaResponse: {
    provider: one(1, "Schema"),
    resourceSchemas: many(2, "SchemaEntry"),
    serverCapabilities: one(6, "Capabilities"),
    functions: many(7, "FunctionEntry"),
  },
  ValidateProviderRequest: { config: one(1, "Value") },
  ValidateProviderResponse: { diagnostics: many(2, "Diagnostic") },
  ValidateRequest: { typeName: one(1, "string"), config: one(2, "Value") },
  ConfigureRequest: { engineVersion: one(1, "string"), config: one(2, "Value") },
  Diagnostics: { diagnostics: many(1, "Diagnostic") },
  UpgradeRequest: { typeName: one(1, "string"), version: one(2, "int32"), rawState: one(3, "RawState") },
  ReadRequest: { typeName: one(1, "string"), state: one(2, "Value") },
  StateResponse: { state: one(1, "Value"), diagnostics: many(2, "Diagnostic") },
  PlanRequest: {
    typeName: one(1, "string"),
    prior: one(2, "Value"),
    config: one(4, "Value"),
    memo: one(5, "bytes"),
  },
  PlanResponse: {
    planned: one(1, "Value"),
    requiresReplace: many(2, "Path"),
    memo: one(3, "bytes"),
    diagnostics: many(4, "Diagnostic"),
  },
  ApplyRequest: {
    typeName: one(1, "string"),
    prior: one(2, "Value"),
    planned: one(3, "Value"),
    memo: one(5, "bytes"),
  },
  ApplyResponse: { state: one(1, "Value"), diagnostics: many(3, "Diagnostic") },
  ImportRequest: { typeName: one(1, "string"), id: one(2, "string") },
  Imported: { typeName: one(1, "string"), state: one(2, "Value") },
  ImportResponse: { imported: many(1, "Imported"), diagnostics: many(2, "Diagnostic") },
} satisfies Record<string, Record<string, IField>>;

export type MessageName = keyof typeof fields;

const root = Root.fromJSON({
  nested: Object.fromEntries(Object.entries(fields).map(([name, declared]) => [name, { fields: declared }])),
});

export function message(name: MessageName): Type {
  return root.lookupType(name);
}

export interface Value {
  readonly msgpack: Uint8Array;
}

export interface Path {
  readonly steps: { readonly attributeName: string }[];
}

export const Severity = { error: 1, warning: 2 } as const;

export interface Diagnostic {
  readonly severity: (typeof Severity)[keyof typeof Severity];
  readonly summary: string;
  readonly detail: string;
  readonly attribute?: Path;
}

/** This type has every field of the requests above. Each call reads the ones that its own message has. */
export interface Request {
  readonly typeName: string;
  readonly id: string;
  readonly engineVersion: string;
  readonly name: string;
  readonly args: readonly Value[];
  readonly version: number;
  readonly rawState: { readonly json: Uint8Array };
  readonly config: Value;
  readonly state: Value;
  readonly prior: Value;
  readonly planned: Value;
  readonly memo?: Uint8Array;
}
