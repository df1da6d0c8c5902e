/** These images are downloaded when the site names no others. */
export const BOOT_HOST_IMAGE_URL =
  "https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2";
export const IPXE_ISO_URL = "https://github.com/ipxe/ipxe/releases/download/v2.0.0/ipxe.iso";
