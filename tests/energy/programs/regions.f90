! Marks regions with a literal, and with a variable that Fortran pads with blanks.
program marked
    use stint_regions
    implicit none
    character(len=32) :: padded = "step"
    integer :: i

    call stint_region_begin("solve")
    do i = 1, 3
        call stint_region_begin(padded)
        call stint_region_end("step")
    end do
    call stint_region_end("solve")
    print "(a)", "done"
end program marked
