// Runs at the end of the report, uses it as a reader would, and leaves what it saw in the element `seen`.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent);
  const click = (selector, text) => all(selector).find((node) => node.firstChild.textContent === text).click();
  const seen = { functions: texts("#function option"), slowest: texts("#slowest > div > :first-child") };
  seen.passes = texts("#pipeline > div > :first-child");
  seen.widest_bar = Math.max(...all("#pipeline .bar").map((bar) => parseFloat(bar.style.width)));

  click("#slowest button", "cold");
  click("#stages button", "regalloc");
  seen.changed = texts("#code .changed");
  click("#code .register", "$x0");
  seen.lit = [...new Set(texts("#code .lit"))].sort();
  click("#stages button", "shrink-wrap");
  seen.remark_line = all("#code .remark").map((remark) => remark.parentNode.id);
  seen.blocks = all("#graph g").map((block) => [...block.querySelectorAll("text")].map((text) => text.textContent));
  seen.edges = all("#graph .edge").length;
  click("#pipeline button", "prologepilog");
  seen.added = texts("#code .added");
  seen.prologue = texts("#graph .prologue text:first-of-type");
  seen.address = location.hash;

  click("#slowest button", seen.functions.find((name) => name !== "cold"));
  click("#stages button", "shrink-wrap");
  seen.missed_line = all("#code .missed").map((remark) => remark.parentNode.textContent);
  seen.markup = all("img, b").length;
  seen.requests = performance.getEntriesByType("resource").length;
  const output = Object.assign(document.createElement("output"), { id: "seen" });
  output.textContent = JSON.stringify(seen).replace(/[<>&]/g, (it) => `\\u00${it.charCodeAt(0).toString(16)}`);
  document.body.append(output);
}
