/** In a URL, `__` stands for the slash of a name. */
export const nameInPath = (name: string): string => name.replaceAll('/', '__');

export const automationPath = (name: string): string => `/automations/${nameInPath(name)}`;
