/** The account that cloud-init creates on the boot host, with passwordless sudo. */
export const BOOT_HOST_USER = "okd";
export const BOOT_HOST_ROOT = "/srv/okd";
export const BOOT_HOST_HTTP_PORT = 80;
/** Outside /var/log/nginx, where logrotate would take the right to read it away. */
export const BOOT_HOST_ACCESS_LOG = "/var/log/okd-site/access.log";
/** The iPXE builds served by TFTP, for firmware that cannot fetch a URL. */
export const TFTP_FILES = { bios: "undionly.kpxe", uefi: "ipxe.efi" } as const;
