import crypto from "node:crypto";
import { engineEnvironment, readPassphrases, withoutPassphrases } from "../../model/passphrase";
import { Keyring } from "../../project/keyring";

const PASSPHRASE = "corréct horse";
/** This text was made by the manual's description, without the keyring. It must open in every later release. */
const STORED = "okd-site-sealed:v1:AQEBAQEBAQEBAQEBAQEBAQ:AgICAgICAgICAgIC:OmHd1diBB0A:wT-X3FLwtXaTNgpVPppBdg";

const keyring = new Keyring({ current: PASSPHRASE });

test("a stored text opens, and scrypt runs once for it and for all that is sealed afterwards", () => {
  const scrypt = jest.spyOn(crypto, "scryptSync");
  const secrets = ["", "a secret", "a secret", "zwölf\n\0:", "x".repeat(400_000)];

  expect(keyring.open(STORED)).toBe("a secret");
  const sealed = secrets.map((secret) => keyring.seal(secret));

  expect(sealed.map((text) => keyring.open(text))).toEqual(secrets);
  expect(new Set(sealed.map((text) => text.split(":")[3])).size).toBe(secrets.length);
  expect(keyring.reseal(STORED)).toBe(STORED);
  expect(scrypt).toHaveBeenCalledTimes(1);
});

test("an altered, shortened or newer text is refused with its cause", () => {
  keyring.open(STORED);
  for (const part of [3, 4, 5]) {
    const parts = STORED.split(":");
    parts[part] = `_${parts[part].slice(1)}`;
    expect(() => keyring.open(parts.join(":"))).toThrow("A sealed secret is damaged.");
  }
  expect(() => keyring.open(STORED.slice(0, -4))).toThrow("A sealed secret is damaged.");
  expect(() => keyring.open(STORED.replace(":v1:", ":v2:"))).toThrow("A newer release wrote it.");
});

test("the old passphrase opens but never seals, and the error names what was tried", () => {
  expect(new Keyring({ old: PASSPHRASE }).reseal(STORED)).toBe("a secret");
  expect(() => new Keyring({}).open(STORED)).toThrow("OKD_SITE_PASSPHRASE is not set");
  expect(() => new Keyring({ current: "other", old: "other" }).open(STORED)).toThrow("Neither OKD_SITE_PASSPHRASE nor");
});

test("a passphrase is the same however a file or a system wrote it", () => {
  expect(readPassphrases({ OKD_SITE_PASSPHRASE: `${PASSPHRASE.normalize("NFD")}\r` }).current).toBe(PASSPHRASE);
  expect(readPassphrases({ OKD_SITE_PASSPHRASE: "", OKD_SITE_OLD_PASSPHRASE: "" })).toEqual({});
});

test("a new passphrase that is empty by accident removes no seal", () => {
  expect(() => readPassphrases({ OKD_SITE_PASSPHRASE: "", OKD_SITE_OLD_PASSPHRASE: "old" })).toThrow("is empty");
});

test("the engine gets the passphrase only for a command that opens a secret", () => {
  const env = { OKD_SITE_PASSPHRASE: "a" };
  const commands = ["init", "plan", "show", "apply", "state", "import", "untaint"];
  expect(commands.filter((command) => engineEnvironment([command], env).OKD_SITE_PASSPHRASE)).toEqual([
    "plan",
    "apply",
    "import",
  ]);
});

test("a child process gets neither passphrase", () => {
  expect(withoutPassphrases({ OKD_SITE_PASSPHRASE: "a", OKD_SITE_OLD_PASSPHRASE: "b", HOME: "/" })).toEqual({
    HOME: "/",
  });
});
