greeting: Hello
