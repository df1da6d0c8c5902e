/** Reads the lines that Terraform and OpenTofu print under `-json`. */
import * as z from "zod";

const diagnostic = z.object({
  severity: z.string(),
  summary: z.string(),
  detail: z.string().default(""),
  address: z.string().optional(),
  snippet: z.object({ context: z.string().nullish() }).nullish(),
});
const resource = z.object({ addr: z.string() });

const message = z.discriminatedUnion("type", [
  z.object({ type: z.literal("diagnostic"), diagnostic }),
  z.object({ type: z.literal("resource_drift") }),
  z.object({ type: z.literal(["apply_start", "apply_complete"]), hook: z.object({ resource, action: z.string() }) }),
  z.object({ type: z.literal("provision_progress"), hook: z.object({ resource, output: z.string() }) }),
]);

export type Diagnostic = z.output<typeof diagnostic>;

const VERBS = { create: "created", update: "changed", delete: "removed" } as const;
export type Verb = (typeof VERBS)[keyof typeof VERBS];

export interface ResourceEvent {
  readonly kind: "start" | "done";
  readonly address: string;
  readonly verb: Verb;
}

export type LogEntry =
  | ResourceEvent
  | { readonly kind: "diagnostic"; readonly diagnostic: Diagnostic }
  | { readonly kind: "drift" }
  | { readonly kind: "hook output"; readonly address: string; readonly text: string }
  /** A line that is not JSON, as from a crash. */
  | { readonly kind: "text"; readonly text: string };

/** Undefined for a line that tells the user nothing. */
export function parseLogLine(line: string): LogEntry | undefined {
  let document: unknown;
  try {
    document = JSON.parse(line);
  } catch {
    return { kind: "text", text: line };
  }
  const { data } = message.safeParse(document);
  switch (data?.type) {
    case "diagnostic":
      return { kind: "diagnostic", diagnostic: data.diagnostic };
    case "resource_drift":
      return { kind: "drift" };
    case "apply_start":
    case "apply_complete": {
      const verb = new Map(Object.entries(VERBS)).get(data.hook.action);
      return verb && { kind: data.type === "apply_start" ? "start" : "done", address: data.hook.resource.addr, verb };
    }
    case "provision_progress": {
      const { resource, output } = data.hook;
      // The engine first quotes the script that starts the command.
      return output.startsWith("Executing: [")
        ? undefined
        : { kind: "hook output", address: resource.addr, text: output };
    }
    default:
      return undefined;
  }
}

/** One text for each distinct diagnostic, unwrapped, with the resources that raised it. */
export function renderDiagnostics(diagnostics: readonly Diagnostic[]): { text: string; places: string[] }[] {
  const places = new Map<string, Set<string>>();
  for (const { summary, detail, address, snippet } of diagnostics) {
    const text = `${summary}\n${detail}`.trim();
    const place = address ?? snippet?.context;
    places.set(text, new Set([...(places.get(text) ?? []), ...(place ? [place] : [])]));
  }
  return [...places].map(([text, where]) => ({ text, places: [...where] }));
}
