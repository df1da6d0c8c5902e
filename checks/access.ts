import { SiteError } from "../model/errors";
import { AccessError } from "../net/credentials";
import { type Check, refusal } from "./check";
import type { Question } from "./survey";

type Kind = "unreachable" | "untrusted" | "login";

function classifyFailure(error: SiteError): Kind {
  const kind = error instanceof AccessError ? error.kind : "untrusted";
  if (kind === "untrusted") return kind;
  return ["settings", "credentials", "privilege"].includes(kind) ? "login" : "unreachable";
}

/**
 * Builds the check for one way in which an API can be out of reach. The checks that need that API then report nothing.
 */
export function accessCheck(system: "proxmox" | "opnsense", kind: Kind, login: Question<Promise<unknown>>): Check {
  return {
    // OPNsense needs no gate, since the provider tests its access before it plans anything.
    gates: [system === "proxmox" ? "surroundings" : "resource"],
    async *findProblems(survey) {
      try {
        await survey.ask(login);
      } catch (error) {
        if (!(error instanceof SiteError) || classifyFailure(error) !== kind) throw error;
        yield refusal(kind === "login" ? system : `${system}.endpoint`, error);
      }
    },
  };
}
