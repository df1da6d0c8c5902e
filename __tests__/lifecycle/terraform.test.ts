import { testLife } from "./life";

describe("the reference site's life on Terraform", () => testLife("terraform"));
