// Reports [width, height, dark] whenever it differs from what the server knows. Streamlit calls this again on a
// change of theme.
const observers = new WeakMap();
const differ = (one, other) =>
  Math.abs(one[0] - other[0]) > 30 || Math.abs(one[1] - other[1]) > 30 || one[2] !== other[2];

export default function ({ data: known, parentElement, setTriggerValue }) {
  const page = document.querySelector("[data-testid=stMainBlockContainer]");
  const look = () => [page.firstElementChild.clientWidth, innerHeight, getComputedStyle(page).colorScheme === "dark"];
  // While this is true, the page is about to be drawn again. A script that drives the app waits for it.
  window.lookHasChanged = () => differ(look(), known);
  const report = () => window.lookHasChanged() && setTriggerValue("look", look());
  let timer;
  const observer = new ResizeObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(report, 100);
  });
  // A report that meets a change of page is dropped.
  const reminder = setInterval(() => document.querySelector("[data-test-script-state=notRunning]") && report(), 1000);
  observers.get(parentElement)?.();
  const stop = () => {
    observer.disconnect();
    clearTimeout(timer);
    clearInterval(reminder);
  };
  observers.set(parentElement, stop);
  observer.observe(page);
  observer.observe(page.closest("[data-testid=stApp]"));
  return stop;
}
