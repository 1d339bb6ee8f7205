// Shows one panel of each .wa-tabs. The address names the one that was opened last.
{
  function open(panel) {
    for (; panel; panel = panel.parentNode.closest(".wa-panel")) {
      for (const link of panel.parentNode.firstChild.querySelectorAll("a")) {
        const chosen = link.hash === `#${panel.id}`;
        link.ariaCurrent = chosen;
        document.querySelector(link.hash).hidden = !chosen;
      }
    }
  }

  function follow() {
    const panel = document.getElementById(location.hash.slice(1));
    if (!panel?.matches(".wa-panel")) return;
    open(panel);
    panel.closest("section").scrollIntoView();
  }

  for (const tabs of document.querySelectorAll(".wa-tabs")) {
    for (const panel of tabs.querySelectorAll(":scope > .wa-panel")) panel.hidden = panel !== tabs.children[1];
    tabs.firstChild.querySelector("a").ariaCurrent = true;
    tabs.firstChild.onclick = (event) => {
      if (!event.target.hash) return;
      event.preventDefault();
      history.replaceState(null, "", event.target.hash);
      open(document.querySelector(event.target.hash));
    };
  }
  addEventListener("hashchange", follow);
  follow();
}
