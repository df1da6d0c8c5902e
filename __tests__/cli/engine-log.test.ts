import { renderDiagnostics } from "../../cli/engine-log";

test("a diagnostic that several resources raise is rendered once, with all of them", () => {
  const refused = { severity: "error", summary: "Proxmox refuses the token.", detail: "Make a new one." };

  expect(
    renderDiagnostics([
      { ...refused, address: "vm.a" },
      { ...refused, address: "vm.b" },
      { severity: "error", summary: "Unknown argument", detail: "", snippet: { context: "provider.proxmox" } },
    ]),
  ).toEqual([
    { text: "Proxmox refuses the token.\nMake a new one.", places: ["vm.a", "vm.b"] },
    { text: "Unknown argument", places: ["provider.proxmox"] },
  ]);
});
