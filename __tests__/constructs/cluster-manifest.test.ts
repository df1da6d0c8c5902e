import { Fn, TerraformStack, TerraformVariable, Testing } from "cdktf";
import { ClusterManifest, type ClusterManifestProps, OkdSite } from "../..";
import { configMap } from "../support/settings";
import { sample } from "../support/sites";

const SECRET = { apiVersion: "v1", kind: "Secret", metadata: { name: "a", namespace: "default" } };

test.each<[string, Omit<ClusterManifestProps, "cluster">]>([
  ["needs metadata.name", { manifest: { apiVersion: "v1", kind: "List" } }],
  ["needs metadata.namespace as a plain string", { manifest: configMap("a", {}, Fn.lower("A")) }],
  ["stringData.password is plain text", { manifest: { ...SECRET, stringData: { password: "MARKER" } } }],
  ["secretFiles is only for a Secret", { manifest: configMap("a", {}), secretFiles: { a: "a" } }],
])("synthesis refuses a manifest: %s", (message, props) => {
  const stack = new TerraformStack(Testing.app(), "stack");
  const cluster = OkdSite.fromKubeconfig(stack, "cluster", Fn.file("kubeconfig"));
  expect(() => new ClusterManifest(stack, "a", { cluster, ...props })).toThrow(
    new RegExp(`^(?![^]*MARKER)[^]*${message}`),
  );
});

test("an object is declared once, and another stack reaches the cluster without its provider's settings", () => {
  const app = Testing.app();
  const [first, second] = ["first", "second"].map((name) => new TerraformStack(app, name));
  const cluster = new OkdSite(first, "site", sample("single-node"));
  new ClusterManifest(first, "a", { cluster, manifest: configMap("a", {}) });
  expect(() => new ClusterManifest(first, "b", { cluster, manifest: configMap("a", {}) })).toThrow(
    "has ConfigMap default/a already",
  );
  const count = new TerraformVariable(second, "size", { type: "number" }).numberValue;
  new ClusterManifest(second, "b", { cluster, manifest: { ...configMap("b", {}), count } });
  const { b } = JSON.parse(Testing.synth(second)).resource.okdsite_manifest;
  expect([b.cluster, b.api_address, b.manifest]).toEqual([
    undefined,
    cluster.apiVip,
    expect.stringContaining('"count":${var.size}'),
  ]);
});
