/** Says in the cluster's words what the engine has done to a resource. */
import { redact } from "../../model/redact";
import { type Description, type Part, describe } from "../../review/describe";
import type { Plan } from "../../review/plan";
import { formatNoun } from "../../review/wording";
import type { Verb } from "../engine-log";

type Sentences = Partial<Record<Verb, (part: Part) => string>>;

/** These resources stand for a step, and not for a thing. A verb without a sentence is bookkeeping. */
const STEPS: Partial<Record<Part["kind"], Sentences>> = {
  checks: {
    created: ({ name }) =>
      name === "config server" ? "Bootstrap serves the control plane's config" : `Passed the ${name} checks`,
  },
  cluster: {
    created: ({ name }) => `Made the certificates and configs of ${name}`,
    removed: ({ name }) => `Removed the cluster ${name}`,
  },
  wait: {},
  node: { removed: ({ title }) => `Removed ${title}` },
  machine: {},
};

export class ResourceWords {
  private readonly parts: Description;

  constructor(private readonly plan: Plan) {
    const { before, after } = describe(plan.resources);
    this.parts = new Map([...before, ...after]);
  }

  findOwner(address: string): Part | undefined {
    return this.parts.get(this.parts.get(address)?.owner ?? "");
  }

  /** A resource of the user's own is called by its name in the stack. */
  name(address: string): string {
    const part = this.parts.get(address);
    const noun = part ? formatNoun(part, this.parts).replace(` (${address})`, "") : address.replace(/^[^.]*\./, "");
    return redact(noun, this.plan.secrets);
  }

  /** Returns undefined for what changes nothing outside the state. */
  describe(address: string, verb: Verb): string | undefined {
    const part = this.parts.get(address);
    const step = part && STEPS[part.kind];
    if (step) return step[verb]?.(part);
    return `${verb.charAt(0).toUpperCase()}${verb.slice(1)} ${this.name(address)}`;
  }
}
