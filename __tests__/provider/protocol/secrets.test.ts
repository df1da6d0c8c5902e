import { computed, map, object, optional, required, string } from "../../../model/attributes";
import { checkPassphrase } from "../../../provider/sealing";
import { CallSecrets } from "../../../provider/protocol/secrets";
import { type Sealing, UNKNOWN } from "../../../provider/protocol/types";

const attributes = {
  name: required(string),
  key: computed(string, { sensitive: true }),
  files: optional(map(object({ text: optional(string), secret: optional(string, { sensitive: true }) }))),
};

let count = 0;
/** Like the real one, this never seals to the same text twice. */
const sealing: Sealing = {
  open: (text) => text.replace(/^#\d+ /, ""),
  seal: (secret) => `#${++count} ${secret}`,
  reseal: (text) => text,
};

test("a secret that stays the same keeps its text, and only sensitive attributes are sealed", () => {
  const secrets = new CallSecrets(attributes, sealing, {});
  const prior = secrets.open({ name: "n", key: "#0 k", files: { a: { text: "t", secret: "#0 s" } } });
  secrets.open({ files: { a: { secret: "#99 s" }, b: { secret: "given" } } });

  expect(prior).toEqual({ name: "n", key: "k", files: { a: { text: "t", secret: "s" } } });
  expect(secrets.seal({ ...prior, key: "new", files: { ...prior.files, b: { secret: "given" } } })).toEqual({
    name: "n",
    key: expect.stringMatching(/^#[1-9]\d* new$/),
    files: { a: { text: "t", secret: "#0 s" }, b: { secret: "given" } },
  });
});

test("a secret that a plan makes is unknown to Terraform, and reaches the apply", () => {
  const memo = {};

  const planned = new CallSecrets(attributes, sealing, memo).sealPlanned({ name: "n", key: "k" });

  expect(planned).toEqual({ name: "n", key: UNKNOWN });
  expect(Object.values(memo)).toEqual([expect.stringMatching(/^#\d+ k$/)]);
  expect(new CallSecrets(attributes, sealing, memo).openPlanned(planned)).toEqual({ name: "n", key: "k" });
});

test("an engine that cannot open a sealed text for other resources is refused a passphrase", async () => {
  const check = (engineVersion: string) => checkPassphrase([], { engineVersion, warn: () => undefined });
  await check("1.5.7");

  const env = jest.replaceProperty(process, "env", { OKD_SITE_PASSPHRASE: "hush" });
  await check("1.10.0");
  await expect(check("1.7.5")).rejects.toThrow("needs Terraform or OpenTofu 1.8 or later");
  env.restore();
});
