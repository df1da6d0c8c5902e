/** These are the kinds of value that Kubernetes and the kernel take for a node. */
import * as z from "zod";
import { KERNEL_ARGUMENT_PATTERN, LABEL_VALUE_PATTERN, TAINT_EFFECTS, isTaint } from "../taints";
import { matching, text } from "./fields";

/** YAML reads `true` as a flag and a key without a value as null. Kubernetes takes both as text. */
export const labelValue: z.ZodType<string, string> = z.preprocess(
  (value: string) => (value === null ? "" : typeof value === "boolean" ? String(value) : value),
  matching(LABEL_VALUE_PATTERN, [
    "label",
    "is not a label's value",
    "Use up to 63 letters and digits, with dots, hyphens and underscores between them.",
  ]),
);

const TAINT_FIX = `Write KEY:EFFECT or KEY=VALUE:EFFECT without spaces. The effects are ${TAINT_EFFECTS.join(", ")}.`;

export const taint = text(
  (written) => !isTaint(written) && ["taint", "is not a taint", TAINT_FIX],
  (written) =>
    written.replace(
      /=?:(\w+)$/,
      (_, effect: string) => `:${TAINT_EFFECTS.find((each) => each.toLowerCase() === effect.toLowerCase()) ?? effect}`,
    ),
);

const kernelArgument = matching(KERNEL_ARGUMENT_PATTERN, [
  "kernel-argument",
  "is not a kernel argument",
  "Write NAME or NAME=VALUE, without quotes or characters that a shell would read.",
]);

/** Only a space separates kernel arguments, since a comma belongs to a value such as `console=ttyS0,115200`. */
export const kernelArgumentList: z.ZodType<string[], readonly string[] | string> = z.preprocess(
  (value: readonly string[] | string) =>
    [value].flat().flatMap((each) => (typeof each === "string" ? each.split(/\s+/).filter(Boolean) : [each])),
  z.array(kernelArgument),
);
