/** What to call an attribute of our own resources that is shown without its value. */
const WORDS = new Map(
  Object.entries({
    set_up: "the server's set-up",
    egress: "proxy and trust bundle",
    key_file: "sshKeyFile",
    authorized_keys: "who may log in",
    wait_minutes: "timeouts.bootHostMinutes",
    disposable: "whether its files are removed with the site",
    secret_content: "content",
    iso_script: "boot script",
    stock: "stock ISO",
    script: "boot script",
    vm_id: "VM id",
    vm: "VM settings",
    opnsense: "OPNsense endpoint",
    proxmox: "Proxmox endpoint",
    owner: "owner mark",
    allow_destroy: "allowDestroy",
    api_address: "API address",
    install_config: "installConfig",
    expect: "what the boot host must serve",
    efi_disk: "EFI disk",
    rng: "random number generator",
    cdrom: "CD drive",
    initialization: "cloud-init",
    on_boot: "start at boot",
  }),
);

/** An attribute without words of its own reads as plain words. */
export const nameAttribute = (name: string): string => WORDS.get(name) ?? name.replaceAll("_", " ");

/** For a key that may also be the name of a user's file or entry, which must stay as it is. */
export const nameEntry = (key: string): string => (key.includes("_") && WORDS.get(key)) || key;
