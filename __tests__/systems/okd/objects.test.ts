import { type ClusterObject, objectRef } from "../../../systems/okd/cluster-object";
import { ClusterObjects, ForeignObject, UnknownKind } from "../../../systems/okd/live/client/objects";
import { useInstalledSite } from "../../support/installed";

const site = useInstalledSite("single-node");
const writer = (owner: string) => new ClusterObjects(site.kubernetes, owner);
const configMap = (name: string, data: object): ClusterObject => ({
  ...objectRef("v1", "ConfigMap", name, "default"),
  data,
});

test("an owner changes and deletes only the objects that it made", async () => {
  const [ours, theirs] = [writer("ours"), writer("theirs")];
  await ours.own(configMap("a", { one: "1", two: "2" }));
  await theirs.edit(configMap("a", {}), () => ({ data: { one: "drift", extra: "x" } }));
  expect((await ours.own(configMap("a", { one: "1" }))).data).toEqual({ one: "1", extra: "x" });

  await expect(theirs.own(configMap("a", {}))).rejects.toThrow(ForeignObject);
  expect(await theirs.removeOwned(configMap("a", {}))).toBe("foreign");
  expect(await ours.listOwned({ apiVersion: "v1", kind: "ConfigMap" })).toMatchObject([{ metadata: { name: "a" } }]);
  expect(await ours.removeOwned(configMap("a", {}))).toBe("deleted");
  expect(await ours.removeOwned(configMap("a", {}))).toBe("absent");
});

test("an apply needs force for another manager's field, and leaves a field that both have set", async () => {
  const [ours, theirs] = [writer("ours"), writer("theirs")];
  await theirs.apply(configMap("b", { shared: "1", other: "1" }));
  await expect(ours.apply(configMap("b", { shared: "2" }))).rejects.toMatchObject({ status: 409 });
  await ours.apply(configMap("b", { shared: "2" }), { force: true, dryRun: true });
  await ours.apply(configMap("b", { shared: "1", own: "1" }));
  expect((await ours.apply(configMap("b", {}))).data).toEqual({ shared: "1", other: "1" });
});

test("an edit starts again when someone else writes in between, and creates nothing", async () => {
  const ref = objectRef("config.openshift.io/v1", "ImageDigestMirrorSet", "shared");
  const { store } = site.lab.cluster().installation!;
  const put = (...imageDigestMirrors: string[]) =>
    store.put("imagedigestmirrorsets", { metadata: { name: "shared" }, spec: { imageDigestMirrors } });
  expect(await writer("ours").edit(ref, () => ({ spec: {} }))).toBeUndefined();
  put("first");
  const edited = await writer("ours").edit(ref, ({ spec }) => {
    put("first", "second");
    return { spec: { imageDigestMirrors: [...(spec as { imageDigestMirrors: string[] }).imageDigestMirrors, "ours"] } };
  });
  expect(edited?.spec).toEqual({ imageDigestMirrors: ["first", "second", "ours"] });
  await expect(writer("ours").edit(ref, () => ({ spec: { typo: 1 } }))).rejects.toThrow('unknown field "spec.typo"');
});

test("a uid keeps an apply from creating a Node, and an unknown kind is named", async () => {
  const node = { apiVersion: "v1", kind: "Node", metadata: { name: "gone", uid: "1" } };
  await expect(writer("ours").apply(node)).rejects.toMatchObject({ status: 409 });
  const unknown = objectRef("example.com/v1", "Widget", "a");
  expect(await writer("ours").get(unknown)).toBeUndefined();
  await expect(writer("ours").own({ ...unknown })).rejects.toThrow(UnknownKind);
});
