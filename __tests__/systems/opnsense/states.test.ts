import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { locateState } from "../../../project/backend";
import { ALL_KINDS, Firewall, contentOf, ip } from "../../support/firewall";

/** A workspace is the cheapest way to another state. */
const useState = (name: string) => (process.env.TF_WORKSPACE = name);

test.each(ALL_KINDS)("%s: an exact copy in another state is refused, also with adopt", async (kind) => {
  const { firewall, ours } = await Firewall.with(kind);
  await ours.apply();
  useState("copy");
  expect(await firewall.refusal(() => firewall.manage(kind, { adopt: true }).plan())).toContain("[other-state]");
});

test("a state that has moved keeps its objects", async () => {
  const { ours } = await Firewall.with("vip");
  await ours.apply();
  useState("moved");
  expect((await ours.plan()).isEmpty).toBe(true);
  ours.config.ip = ip(20);
  await ours.apply();
  expect(await ours.drift()).toEqual({});
});

test("an empty state in the place of the first may finish its objects, but not change them", async () => {
  const { firewall, ours } = await Firewall.with("vip");
  await ours.apply();
  await firewall.manage("vip").apply();
  const message = await firewall.refusal(() => firewall.manage("vip", { ip: ip(20) }).plan());
  expect(message).toContain("A state in this place made them");
});

test("a take-over must name the owner, and the first state can then neither change nor destroy the objects", async () => {
  const { firewall, opnsense, ours: first } = await Firewall.with("dns");
  await first.apply();
  useState("second");
  const second = firewall.manage("dns");
  process.env.OKD_SITE_TAKE_OVER = "other";
  expect(await firewall.refusal(() => second.plan())).toContain("export OKD_SITE_TAKE_OVER=test");

  process.env.OKD_SITE_TAKE_OVER = "test";
  await second.apply();
  delete process.env.OKD_SITE_TAKE_OVER;
  const taken = contentOf(opnsense);

  useState("default");
  expect(await firewall.refusal(() => first.plan())).toContain("Another Terraform state has taken them over.");
  await first.destroy();
  expect(contentOf(opnsense)).toEqual(taken);
});

test("a state is told by its folder or its backend's address, and not by the credentials", () => {
  const root = mkdtempSync(join(tmpdir(), "okd-backend-"));
  function locate(folder: string, backend?: object): string {
    mkdirSync(join(root, folder, ".terraform"), { recursive: true });
    if (backend) writeFileSync(join(root, folder, ".terraform", "terraform.tfstate"), JSON.stringify({ backend }));
    return locateState(join(root, folder));
  }
  const s3 = (key: string, secret: string) => ({ type: "s3", config: { bucket: "b", key, secret_key: secret } });
  const local = (path: string) => ({ type: "local", config: { path } });
  try {
    expect(locate("a")).not.toBe(locate("b"));
    expect(locate("a", local("/srv/one.tfstate"))).toBe(locate("b", local("/srv/one.tfstate")));
    expect(locate("a", local("/srv/one.tfstate"))).not.toBe(locate("a", local("/srv/two.tfstate")));
    expect(locate("a", s3("prod", "old"))).toBe(locate("b", s3("prod", "new")));
    expect(locate("a", s3("prod", "old"))).not.toBe(locate("a", s3("dev", "old")));
  } finally {
    rmSync(root, { recursive: true });
  }
});
