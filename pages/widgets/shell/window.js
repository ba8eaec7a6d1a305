// Reports [width, height, dark] whenever it differs from what the server knows. Streamlit calls this again on a
// change of theme.
const observers = new WeakMap();

export default function ({ data: [width, height, dark], parentElement, setTriggerValue }) {
  const page = document.querySelector("[data-testid=stMainBlockContainer]");
  const report = () => {
    const look = [page.firstElementChild.clientWidth, innerHeight, getComputedStyle(page).colorScheme === "dark"];
    if (Math.abs(look[0] - width) > 30 || Math.abs(look[1] - height) > 30 || look[2] !== dark) {
      setTriggerValue("look", look);
    }
  };
  let timer;
  const observer = new ResizeObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(report, 100);
  });
  observers.get(parentElement)?.disconnect();
  observers.set(parentElement, observer);
  observer.observe(page);
  observer.observe(page.closest("[data-testid=stApp]"));
  return () => observer.disconnect();
}
