import { isDeepStrictEqual } from "node:util";
import { type Attributes, object, type State } from "../../model/attributes";
import { errorMessage, SiteError } from "../../model/errors";
import { traceFailure } from "../../net/trace";
import { type Diagnostic, type Path, type Request, Severity, type Value } from "./messages";
import { describeBlock } from "./schema";
import { type Change, type Context, type Planned, type Provider, type Resource, Unfinished } from "./types";
import { decodeValues, encodeValues, misplacedNulls, propose, type Values } from "./values";

type AnyState = State<Attributes>;

interface Call<C> {
  readonly resource: Resource<Attributes, C>;
  readonly context: Context<C>;
  readonly decode: (value: Value) => AnyState | null;
  readonly encode: (state: object | null) => Value;
}

const pathTo = (attributeName: string): Path => ({ steps: [{ attributeName }] });
const parseJson = (bytes: Uint8Array): Values => JSON.parse(Buffer.from(bytes).toString()) as Values;

export function toDiagnostic(error: unknown): Diagnostic {
  if (error instanceof Unfinished) return toDiagnostic(error.cause);
  traceFailure(error);
  if (error instanceof SiteError) return { severity: Severity.error, summary: error.summary, detail: error.remedy };
  const [summary, ...detail] = errorMessage(error).split("\n");
  return { severity: Severity.error, summary: summary || "The provider failed.", detail: detail.join("\n") };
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

  constructor(
    private readonly provider: Provider<A, C>,
    private readonly signal: AbortSignal,
  ) {}

  schema(): object {
    return {
      provider: { block: describeBlock(this.provider.attributes, () => undefined) },
      resourceSchemas: this.provider.resources.map(({ declaration, syntax }) => ({
        key: declaration.type,
        value: { version: declaration.version, block: describeBlock(declaration.attributes, (name) => syntax?.[name]) },
      })),
      serverCapabilities: { planDestroy: true, getProviderSchemaOptional: true },
    };
  }

  validateProvider({ config }: Request): object {
    return { diagnostics: checkNulls(this.provider.attributes, config) };
  }

  validate({ typeName, config }: Request): object {
    return { diagnostics: checkNulls(this.resource(typeName).declaration.attributes, config) };
  }

  async configure({ config }: Request): Promise<object> {
    const values = decodeValues(this.provider.attributes, config) as Planned<State<A>>;
    this.configured = { provider: await this.provider.configure(values) };
    return {};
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
    return { state: encodeValues(declaration.attributes, stored) };
  }

  read(request: Request): Promise<object> {
    return this.call(request, async ({ resource, context, decode, encode }) => {
      const state = decode(request.state);
      return { state: state && resource.read ? encode(await resource.read(state, context)) : request.state };
    });
  }

  plan(request: Request): Promise<object> {
    return this.call(request, async ({ resource, context, decode, encode }) => {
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
      const noted = Object.keys(context.memo).length > 0;
      return {
        planned: encode(planned),
        requiresReplace: [...replace].map(pathTo),
        memo: noted ? Buffer.from(JSON.stringify(context.memo)) : undefined,
      };
    });
  }

  apply(request: Request): Promise<object> {
    return this.call(
      request,
      async ({ resource, context, decode, encode }) => {
        const prior = decode(request.prior);
        const planned = decode(request.planned);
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
    const call: Call<C> = {
      resource,
      decode: (value) => decodeValues(attributes, value) as AnyState | null,
      encode: (state) => encodeValues(attributes, state),
      context: {
        provider: this.configured.provider,
        signal: this.signal,
        memo: request.memo?.length ? (parseJson(request.memo) as Context<C>["memo"]) : {},
        warn: (summary, detail) => void diagnostics.push({ severity: Severity.warning, summary, detail }),
      },
    };
    try {
      return { ...(await step(call)), diagnostics };
    } catch (error) {
      return { ...onFailure?.(error, call), diagnostics: [...diagnostics, toDiagnostic(error)] };
    }
  }
}
