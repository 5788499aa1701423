// What a bisection and a reference build add to the page.

import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { expectNothingCut } from "./support/layout.js";
import { button, expect, expectAccessible, finished, test } from "./support/test.js";
import { ROOT } from "./support/workshop.js";

const READER = `#include <stdio.h>
int main(int argc, char **argv) {
    int kind = fgetc(fopen(argv[1], "rb")), *entry = &kind;
    if (kind == 'x') entry = 0;
    if (kind == 'a') return *entry;
    return *entry + 1;
}
`;

test("a bisection shows in the list and the session, as text, and offers a join", async ({
  workshop,
  visit,
}) => {
  const sh = (script) => execFileSync("sh", ["-ec", script], { cwd: workshop.folder, stdio: "pipe" });
  const commit = "git -c user.name=Ada -c user.email=a@example.invalid commit -qam";
  const build = "cc -g -o reader reader.c";
  workshop.write("reader.c", READER);
  sh(`git init -q; git add reader.c; ${commit} start; sed -i "s/== 'x'/>= 'a'/" reader.c`);
  sh(`${commit} '<b>Take more kinds'; ${build}; mkdir in; printf a > in/first; printf b > in/second`);
  workshop.run("triage", "in", "-o", "bugs", "--", "./reader", "@@");
  const page = await visit(await workshop.serve("open", "bugs"));
  workshop.run(
    "bisect",
    "bugs",
    "--good=HEAD~",
    "--confidence=0.6",
    "--build",
    build,
    "--",
    "./reader",
    "@@",
  );

  const cells = page.locator("td[data-column=Commit]");
  await expect(cells).toHaveText([/^[0-9a-f]{12}<b>Take more kinds$/, /<b>Take more kinds$/]);
  await expect(page.getByText("2 bugs come from one hunk of one commit")).toBeVisible();
  await expectAccessible(page);
  await button(page, "Join them").click();
  await expect(cells).toHaveCount(1);

  await page.locator(".named button.link").click();
  const found = (await finished(page)).getByRole("group", { name: "Bisection" });
  await expect(found).toContainText("<b>Take more kinds Ada");
  await expect(found).toContainText("reader.c:4 if (kind >= 'a') entry = 0;");
  await expectAccessible(page);
  await expectNothingCut(page);
});

test("a wrong answer is shown beside the reference's", async ({ workshop, visit }) => {
  const [wrong, sound] = ["WRONG", "SOUND"].map((name) => {
    execFileSync("cc", ["-g", `-D${name}`, "-o", workshop.path(name), join(ROOT, "tests/targets/summer.c")]);
    return workshop.path(name);
  });
  const crash = workshop.write("sum.txt", "S:12934;rest");
  const link = await workshop.serve("open", "--crash", crash, "--reference", sound, "--", wrong, "@@");
  const page = await finished(await visit(link));
  const outputs = page.getByRole("group", { name: "The target beside the reference" });
  await expect(outputs.locator(".differs td")).toHaveText(["sum 0", "sum 9"]);
  await expectAccessible(page);
  await expectNothingCut(page);
});
