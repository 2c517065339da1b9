/** At most `length` characters, the last of them an ellipsis where it is cut. Half an emoji could not be stored. */
export function cutTo(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…`.toWellFormed() : text;
}
