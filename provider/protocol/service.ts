import { isDeepStrictEqual } from "node:util";
import { decode as decodeMessagePack, encode as encodeMessagePack } from "@msgpack/msgpack";
import { type Attributes, object, type State } from "../../model/attributes";
import { errorMessage, SiteError } from "../../model/errors";
import { mapSecrets } from "../../model/secret-attributes";
import { traceFailure } from "../../net/trace";
import { type Diagnostic, type Path, type Request, Severity, type Value } from "./messages";
import { describeBlock } from "./schema";
import { CallSecrets } from "./secrets";
import {
  type Change,
  type Context,
  type Planned,
  type Provider,
  type Resource,
  type Sealing,
  Unfinished,
} from "./types";
import { decodeValues, encodeValues, misplacedNulls, propose, type Values } from "./values";

type AnyState = State<Attributes>;

interface Call<C> {
  readonly resource: Resource<Attributes, C>;
  readonly context: Context<C>;
  readonly decode: (value: Value) => AnyState | null;
  readonly encode: (state: object | null) => Value;
  readonly decodePlanned: Call<C>["decode"];
  readonly encodePlanned: Call<C>["encode"];
}

const NO_SEALING: Sealing = { open: (text) => text, seal: (secret) => secret, reseal: (text) => text };

const pathTo = (attributeName: string): Path => ({ steps: [{ attributeName }] });
const parseJson = (bytes: Uint8Array): Values => JSON.parse(Buffer.from(bytes).toString()) as Values;

export function toDiagnostic(error: unknown): Diagnostic {
  if (error instanceof Unfinished) return toDiagnostic(error.cause);
  traceFailure(error);
  if (error instanceof SiteError) return { severity: Severity.error, summary: error.summary, detail: error.remedy };
  const [summary, ...detail] = errorMessage(error).split("\n");
  return { severity: Severity.error, summary: summary || "The provider failed.", detail: detail.join("\n") };
}

function warnInto(diagnostics: Diagnostic[]): Context<unknown>["warn"] {
  return (summary, detail) => void diagnostics.push({ severity: Severity.warning, summary, detail });
}

function checkNulls(attributes: Attributes, config: Value): Diagnostic[] {
  return misplacedNulls(object(attributes), decodeValues(attributes, config)).map((path) => ({
    severity: Severity.error,
    summary: `${path.join(".")} is null, but needs a value.`,
    detail: "Give it one.",
    attribute: pathTo(path[0] ?? ""),
  }));
}

/** Answers Terraform's calls by way of a provider's resources. It knows nothing of the transport. */
export class Service<A extends Attributes, C> {
  private configured?: { readonly provider: C };

  private readonly sealing: Sealing;

  constructor(
    private readonly provider: Provider<A, C>,
    private readonly signal: AbortSignal,
  ) {
    this.sealing = provider.sealing ?? NO_SEALING;
  }

  schema(): object {
    return {
      provider: { block: describeBlock(this.provider.attributes, () => undefined) },
      resourceSchemas: this.provider.resources.map(({ declaration, syntax }) => ({
        key: declaration.type,
        value: { version: declaration.version, block: describeBlock(declaration.attributes, (name) => syntax?.[name]) },
      })),
      serverCapabilities: { planDestroy: true, getProviderSchemaOptional: true },
      ...this.functions(),
    };
  }

  functions(): object {
    const type = Buffer.from(JSON.stringify("string"));
    const value = { parameters: [{ name: "text", type }], returns: { type } };
    return { functions: Object.keys(this.provider.functions ?? {}).map((key) => ({ key, value })) };
  }

  /** Terraform makes this call only for a declared function, with an argument that is known and not null. */
  callFunction({ name, args }: Request): object {
    try {
      const [text] = args.map(({ msgpack }) => decodeMessagePack(msgpack));
      return { result: { msgpack: encodeMessagePack(this.provider.functions?.[name]?.(String(text))) } };
    } catch (error) {
      // Terraform adds a full stop of its own.
      return { error: { text: errorMessage(error).replace(/\.$/, "") } };
    }
  }

  validateProvider({ config }: Request): object {
    return { diagnostics: checkNulls(this.provider.attributes, config) };
  }

  validate({ typeName, config }: Request): object {
    return { diagnostics: checkNulls(this.resource(typeName).declaration.attributes, config) };
  }

  async configure({ config, engineVersion }: Request): Promise<object> {
    const diagnostics: Diagnostic[] = [];
    await this.provider.start?.({ engineVersion, warn: warnInto(diagnostics) });
    const values = decodeValues(this.provider.attributes, config) as Planned<State<A>>;
    this.configured = { provider: await this.provider.configure(values, engineVersion) };
    return { diagnostics };
  }

  upgrade({ typeName, version, rawState }: Request): object {
    const { declaration, upgrades } = this.resource(typeName);
    if (version > declaration.version) {
      throw new SiteError(
        `The state of this ${typeName} has version ${version}, and this release reads up to version ${declaration.version}.`,
        "A newer release wrote it. Upgrade to that release or a later one.",
      );
    }
    let stored = parseJson(rawState.json);
    for (let from = version; from < declaration.version; from++) stored = upgrades?.[from]?.(stored) ?? stored;
    // Terraform takes this answer for what was stored all along, so a new seal is neither a change nor drift.
    const resealed = mapSecrets(declaration.attributes, stored, (text) => this.sealing.reseal(text));
    return { state: encodeValues(declaration.attributes, resealed) };
  }

  read(request: Request): Promise<object> {
    return this.call(request, async ({ resource, context, decode, encode }) => {
      const state = decode(request.state);
      return { state: state && resource.read ? encode(await resource.read(state, context)) : request.state };
    });
  }

  plan(request: Request): Promise<object> {
    return this.call(request, async ({ resource, context, decode, encodePlanned }) => {
      const { attributes } = resource.declaration;
      const prior = decode(request.prior);
      const config = decode(request.config);
      const planned = propose(object(attributes), config, prior) as Change<AnyState>["planned"] | null;
      const replace = new Set<string>();
      if (config && planned) {
        for (const [name, { replaces }] of Object.entries(attributes)) {
          if (prior && replaces && !isDeepStrictEqual(prior[name], planned[name])) replace.add(name);
        }
        await resource.plan?.({ prior, planned, config, replace }, context);
      } else if (prior) {
        await resource.planDelete?.(prior, context);
      }
      const encoded = encodePlanned(planned);
      const noted = Object.keys(context.memo).length > 0;
      return {
        planned: encoded,
        requiresReplace: [...replace].map(pathTo),
        memo: noted ? Buffer.from(JSON.stringify(context.memo)) : undefined,
      };
    });
  }

  apply(request: Request): Promise<object> {
    return this.call(
      request,
      async ({ resource, context, decode, decodePlanned, encode }) => {
        // The planned value comes first, since the result must repeat its texts.
        const planned = decodePlanned(request.planned);
        const prior = decode(request.prior);
        if (!planned) {
          if (prior) await resource.delete?.(prior, context);
          return { state: request.planned };
        }
        if (!prior) return { state: encode(await resource.create(planned, context)) };
        return { state: resource.update ? encode(await resource.update(planned, prior, context)) : request.planned };
      },
      (error, { encode }) => ({ state: error instanceof Unfinished ? encode(error.state) : request.prior }),
    );
  }

  import(request: Request): Promise<object> {
    const { typeName, id } = request;
    return this.call(request, async ({ resource, context, encode }) => {
      if (!resource.import) throw new SiteError(`A ${typeName} cannot be imported.`, "Let a deploy create it.");
      return { imported: [{ typeName, state: encode(await resource.import(id, context)) }] };
    });
  }

  private resource(type: string): Resource<Attributes, C> {
    const found = this.provider.resources.find(({ declaration }) => declaration.type === type);
    if (!found) throw new SiteError(`This release has no resource type ${type}.`, "Use the release that wrote it.");
    return found;
  }

  /** Runs one of a resource's steps, and adds its warnings and its failure to the response. */
  private async call(
    request: Request,
    step: (call: Call<C>) => Promise<object>,
    onFailure?: (error: unknown, call: Call<C>) => object,
  ): Promise<object> {
    if (!this.configured) throw new Error("Terraform has not configured the provider.");
    const resource = this.resource(request.typeName);
    const { attributes } = resource.declaration;
    const diagnostics: Diagnostic[] = [];
    const memo = request.memo?.length ? (parseJson(request.memo) as Context<C>["memo"]) : {};
    const secrets = new CallSecrets(attributes, this.sealing, memo);
    const call: Call<C> = {
      resource,
      decode: (value) => secrets.open(decodeValues(attributes, value) as AnyState | null),
      encode: (state) => encodeValues(attributes, secrets.seal(state)),
      decodePlanned: (value) => secrets.openPlanned(decodeValues(attributes, value) as AnyState | null),
      encodePlanned: (state) => encodeValues(attributes, secrets.sealPlanned(state)),
      context: {
        provider: this.configured.provider,
        signal: this.signal,
        memo,
        warn: warnInto(diagnostics),
      },
    };
    try {
      return { ...(await step(call)), diagnostics };
    } catch (error) {
      return { ...onFailure?.(error, call), diagnostics: [...diagnostics, toDiagnostic(error)] };
    }
  }
}
