CFLAGS = -O3 -ffp-contract=off

app: main.o stages.o image.o
	$(CC) $(CFLAGS) -o $@ $^

-include *.d
