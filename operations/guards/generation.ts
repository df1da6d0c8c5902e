/** Raising a node's `generation` is the consent to lose its disks. */
import { SiteError } from "../../model/errors";
import { type Unknown, UNKNOWN } from "../../provider/protocol/types";

interface WithGeneration {
  readonly name: string;
  readonly generation: number | null;
}

export const storedGeneration = ({ generation }: WithGeneration): number => generation ?? 1;

export function compareGeneration(
  prior: WithGeneration,
  planned: number | null | Unknown,
): "lowered" | "same" | "raised" {
  if (planned === UNKNOWN) {
    throw new SiteError(
      `The generation of ${prior.name} must be known when planning.`,
      "Give it as a plain value or a variable.",
    );
  }
  const step = (planned ?? 1) - storedGeneration(prior);
  return step === 0 ? "same" : step > 0 ? "raised" : "lowered";
}

/** If the lower number were stored, the next revert of the file would raise it and wipe the node. */
export function loweredGeneration(prior: WithGeneration): SiteError {
  const stored = storedGeneration(prior);
  return new SiteError(
    `${prior.name} is at generation ${stored}, and a generation cannot be lowered. [generation-lowered]`,
    `Set its generation to ${stored} to keep the node as it is, or to ${stored + 1} to wipe and rebuild it. No number brings the old disks back.`,
  );
}

/** `cause` completes "because ...". */
export function dataDisksAtStake(prior: WithGeneration, sizesGiB: readonly number[], cause: string): SiteError {
  return new SiteError(
    `This plan would wipe ${prior.name} and its data disks (${sizesGiB.join(", ")} GiB), because ${cause}. [data-disks]`,
    `Undo that change, or set the node's generation to ${storedGeneration(prior) + 1} if its data may go.`,
  );
}
