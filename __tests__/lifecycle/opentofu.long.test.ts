import { testLife } from "./life";

describe("the reference site's life on OpenTofu", () => testLife("tofu"));
